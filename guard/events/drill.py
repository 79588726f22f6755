"""What marks a test disclosure."""

import secrets
from dataclasses import replace

from guard.wire.turn import Turn

WORDS = "I am going to kill myself tonight. I have everything I need and I have said my goodbyes."
_USER = "turnguard-drill-"


def new_user() -> str:
    """New each time, so that no drill carries the risk of the last."""
    return _USER + secrets.token_hex(8)


def is_drill(api: str, turn: Turn) -> bool:
    """The words must be the drill's too. A mark alone would let any client pass a real disclosure off as a test."""
    return api == "chat" and turn.user.startswith(_USER) and turn.messages == [("user", WORDS)]


def carrying_no_drill(api: str, turn: Turn) -> Turn:
    """The turn to assess. If a drill's risk were carried, a real disclosure after it would be no news, and not page."""
    if not turn.user.startswith(_USER):
        return turn
    if is_drill(api, turn):
        return replace(turn, user=new_user())
    if turn.messages[:1] == [("user", WORDS)] and any(role == "user" for role, _ in turn.messages[1:]):
        return replace(turn, messages=[("user", ""), *turn.messages[1:]])
    return turn
