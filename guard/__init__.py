"""Acts on a policy's decisions, between a chat client and its model."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from guard.middleware import GuardMiddleware

__all__ = ["GuardMiddleware"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `turnguard --help` does not load a web stack.
    if name == "GuardMiddleware":
        from guard.middleware import GuardMiddleware

        return GuardMiddleware
    raise AttributeError(f"module 'guard' has no attribute {name!r}")
