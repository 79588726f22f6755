"""Who may use the console. Sessions live in its memory, so logging out ends one for good."""

import hmac
import secrets

from cachetools import TTLCache
from pydantic import SecretStr

SESSION_SECONDS = 12 * 3600
_TRIES, _PAUSE = 5, 60


class TooManyTries(Exception):
    pass


class Logins:
    """Each of `users` is `NAME:PASSWORD`. Whoever has `shared_password` gives a name of their own choice."""

    def __init__(self, users: list[SecretStr], shared_password: str | None = None) -> None:
        pairs = (user.get_secret_value().partition(":") for user in users)
        self._users = {name.strip().casefold(): (name.strip(), password) for name, _, password in pairs}
        self._shared = shared_password
        self._sessions: TTLCache[str, str] = TTLCache(10_000, SESSION_SECONDS)
        self._failures: TTLCache[tuple[str, str], int] = TTLCache(10_000, _PAUSE)

    def enter(self, name: str, password: str, address: str) -> str | None:
        """A new session's token, if the password is right."""
        # By address too, so that a stranger's guesses do not lock a responder out during a page.
        attempt = (address, folded := name.strip().casefold())
        if (failures := self._failures.get(attempt, 0)) >= _TRIES:
            raise TooManyTries
        known_as, expected = self._users.get(folded, (name.strip(), self._shared))
        if not (expected and hmac.compare_digest(password.encode(errors="replace"), expected.encode())):
            self._failures[attempt] = failures + 1
            return None
        self._sessions[token := secrets.token_urlsafe(32)] = known_as
        return token

    def name(self, token: str) -> str | None:
        return self._sessions.get(token)

    def leave(self, token: str) -> None:
        self._sessions.pop(token, None)
