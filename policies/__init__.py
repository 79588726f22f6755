"""Assessment and state in, Decision out. Nothing here does I/O per turn."""

from policies.decision import Decision, Situation, State
from policies.policy import Policy, load_policy
from policies.replies.reasoning import without_reasoning

__all__ = ["Decision", "Policy", "Situation", "State", "load_policy", "without_reasoning"]
