"""Encrypts what would name a person, with AES-256-GCM under a key derived from the guard's secret."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_NONCE = 12


class Seal:
    """A value is bound to its event, so that it cannot be moved to another person's."""

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"turnguard event store").derive(secret))

    def close(self, event: str, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, plain, event.encode())

    def open(self, event: str, sealed: bytes) -> bytes | None:
        """None if it was sealed under another secret."""
        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], event.encode())
        except InvalidTag:
            return None
