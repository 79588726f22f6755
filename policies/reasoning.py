"""Reasoning that a server leaves in a reply's text, and that an app hides."""

import re

# The opening tag may be part of the prompt, and the closing one may never come.
_HIDDEN = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)


def without_reasoning(reply: str) -> str:
    """What the person sees of a reply."""
    return _HIDDEN.sub("", reply)
