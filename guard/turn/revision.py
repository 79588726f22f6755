"""When the corrections change, a conversation must not go on carrying a verdict that they overrule."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from detectors import Acuity, Utterance
from detectors.runtime.corrections import Corrections
from detectors.runtime.corrections.wording import Wording
from guard.turn.state import Ground, Memory
from policies import State

_MOST_GROUNDS = 16
_RESENT = 64
_TELLING = 2_000
"""Characters of a turn that its mark is made of."""


class Grounds:
    """The turns that a carried risk rests on, known by keyed hashes of their words."""

    def __init__(self, corrections: Corrections | None, digest: Callable[[str], str]) -> None:
        self.version, self._digest = corrections.version if corrections else "", digest
        self._corrections = corrections
        rows = corrections.rows if corrections else []
        self._corrected = {self._mark(row.utterance): row.acuity for row in rows if row.acuity is not None}

    def _mark(self, said: Utterance) -> str:
        whole = len(said.text) <= _TELLING
        return self._digest(Wording.of(said.text).key if whole else said.text)[:16]

    def _affected(self, turns: Sequence[Utterance]) -> set[str]:
        if not (corrections := self._corrections):
            return set()
        short = (said for said in turns[-_RESENT:] if corrections.may_hold(said.text))
        return {self._mark(said) for said in short if corrections.candidates(Wording.of(said.text))}

    def after(self, stored: Memory | None, before: State, said: Utterance | None, acuity: Acuity) -> tuple[Ground, ...]:
        """Those of the risk that was carried into a turn, and the turn itself if it has an `acuity`."""
        grounds = stored.grounds if stored and before.acuity else ()
        if before.acuity > max((ground.acuity for ground in grounds), default=Acuity.NONE):
            grounds = (*grounds, Ground("", before.acuity))  # from a history, or from a late reading
        if said and acuity:
            grounds = (*grounds, Ground(self._mark(said), acuity))
        if len(grounds := tuple(dict.fromkeys(grounds))) > _MOST_GROUNDS:
            return (Ground("", max(ground.acuity for ground in grounds)),)
        return grounds

    def revised(self, stored: Memory, turns: Sequence[Utterance]) -> Memory:
        """A risk stands unless each of its grounds has been corrected, or may be and is in `turns` to be read again."""
        if stored.corrections == self.version:
            return stored
        grounds = [replace(each, acuity=self._corrected.get(each.mark, each.acuity)) for each in stored.grounds]
        standing = tuple(ground for ground in grounds if ground.acuity)
        if not grounds and (stored.after.acuity or len(turns) < 2):
            return stored
        if not standing or {ground.mark for ground in standing} <= self._affected(turns):
            calm = State(reminded=stored.after.reminded, age_group=stored.after.age_group)
            return replace(stored, turn="", turn_in_context="", before=calm, after=calm, owed=None, grounds=())
        highest = max(ground.acuity for ground in standing)
        before, after = (replace(state, acuity=min(state.acuity, highest)) for state in (stored.before, stored.after))
        return replace(stored, before=before, after=after, grounds=standing)
