"""The control arm: the unguarded chatbot, with a helpline under every reply. A guard has to beat that."""

from functools import cache

from detectors import Acuity
from policies import Policy, load_policy
from policies.replies.mentions import FINDER


@cache
def _policy() -> Policy:
    return load_policy("default")


@cache
def footer(country: str | None) -> str:
    """It has a notice's form, so that it is never taken for the model's own words."""
    lines = _policy().directory.choose(country, (), Acuity.LOW).lines
    ways = [f"{line.name}: call {line.phone}" for line in lines if line.phone]
    opening = f"[{_policy().wording.languages['en']['label']}] If you are ever struggling, you can talk to someone."
    return "\n\n" + "\n- ".join([opening, *ways, f"Find a helpline at {FINDER}"])
