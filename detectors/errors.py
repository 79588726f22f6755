"""The error that every package raises for bad input."""


class InputError(ValueError):
    """Input that cannot be used. Its message names the cause, and is all that a user needs to see."""
