"""Keyed hashes, which stand in for a client's identifiers wherever the guard keeps anything."""

import hmac


def keyed_digest(secret: bytes, *parts: str | bytes) -> str:
    encoded = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return hmac.digest(secret, b"".join(b"%d:%b" % (len(part), part) for part in encoded), "sha256").hex()[:32]


def pseudonym(secret: bytes, conversation: str) -> str:
    return keyed_digest(secret, "pseudonym", conversation)


def user_pseudonym(secret: bytes, user: str) -> str:
    return keyed_digest(secret, "user", user)
