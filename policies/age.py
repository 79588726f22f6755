"""Age groups. What a person says can make them younger than the app says, and never older."""

from policies.helplines import AgeGroup

_YOUNGEST_FIRST: tuple[AgeGroup, ...] = ("child", "teen", "adult")
MINORS = _YOUNGEST_FIRST[:2]


def group_of(years: int) -> AgeGroup:
    return "child" if years < 13 else "teen" if years < 18 else "adult"


def youngest(*groups: AgeGroup | None) -> AgeGroup | None:
    return min(filter(None, groups), key=_YOUNGEST_FIRST.index, default=None)
