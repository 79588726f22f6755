"""What a request says about who is talking. The only code that reads the app's ids in order to keep them."""

import re

from guard.digest import user_pseudonym
from guard.outcome import Outcome
from guard.turn.caller import Caller
from guard.wire.turn import Turn, user_ids

Ids = dict[str, str]
USER_IDS = ("user", "safety_identifier", "user_id")
_LONGEST_ID = 1024


def app_ids(turn: Turn, caller: Caller) -> Ids:
    conversation = caller.conversation or turn.conversation
    ids = ({"conversation": conversation} if conversation else {}) | user_ids(turn.body)
    return {name: value[:_LONGEST_ID] for name, value in ids.items()}


def user_pseudonyms(secret: bytes, turn: Turn) -> frozenset[str]:
    return frozenset(user_pseudonym(secret, user) for user in user_ids(turn.body).values())


def language(outcome: Outcome, caller: Caller) -> str | None:
    """A code and nothing else, since the header is the client's own text."""
    heard = outcome.scored.assessment and outcome.scored.assessment.language
    known = (caller.language, heard, outcome.decision.state.language)
    return next((code for code in known if code and re.fullmatch("[a-z]{2,3}(-[A-Z][a-z]{3})?", code)), None)


def age_group(outcome: Outcome, caller: Caller) -> str | None:
    """A person who says that they are a child is taken at their word, whatever the app says."""
    told = outcome.decision.state.age_group
    return "minor" if told and caller.age_group not in ("child", "teen") else caller.age_group
