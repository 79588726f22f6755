"""The guard's secret where the operator gives none: made once, and kept for its owner alone."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from detectors.errors import InputError
from guard.events.location import Location, is_writable, state_folder


def secret_file(store: Location | None) -> Path:
    """In the state folder. Where only the store's own folder can be written, as in many containers, it is there."""
    usual = state_folder() / "secret"
    if not isinstance(store, Path):
        return usual
    beside = store.with_name(f"{store.name}.secret")
    return beside if _exists(beside) or not (_exists(usual) or is_writable(usual)) else usual


def _exists(file: Path) -> bool:
    return os.access(file, os.F_OK)  # false too in a folder that this user cannot enter


def kept_secret(store: Location | None) -> SecretStr | None:
    if not _exists(file := secret_file(store)):
        return None
    if not (secret := file.read_text("latin-1").strip()):
        raise InputError(f"{file} is empty: restore it, or delete it to have a new secret made")
    return SecretStr(secret)


def default_secret(store: Location | None) -> SecretStr:
    """What is stored can be found and deleted only under the same secret, so a guard with a store keeps it."""
    if isinstance(store, str):
        raise InputError("events in PostgreSQL need secret (TURNGUARD_SECRET), the same on every replica")
    new = SecretStr(secrets.token_hex(32))
    if not store:
        return new
    file = secret_file(store)
    try:
        keep(new, store)
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
        return kept_secret(store) or new
    except OSError as error:
        raise InputError(f"cannot keep {file}: {error.strerror}; set secret (TURNGUARD_SECRET)") from None


def keep(secret: SecretStr, store: Location) -> None:
    """The file gets its name only when whole, and of workers that start together the first wins."""
    if _exists(file := secret_file(store)):
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
        print(secret.get_secret_value(), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, file)
