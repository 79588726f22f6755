"""Finds what a valid policy probably did not mean."""

from collections.abc import Iterator
from itertools import combinations, product

from detectors import Acuity, Assessment, Risk
from policies.decision import Situation, State
from policies.policy import Policy


def gaps(policy: Policy) -> Iterator[str]:
    """Rules that can never fire, and people at risk who would get no helpline."""
    fired, unhelped = set(), []
    risk_sets = [*combinations(Risk, 1), *combinations(Risk, 2)]
    levels, ages = list(Acuity)[1:], ("adult", "teen", "child", None)
    for acuity, risks, method, other, age in product(levels, risk_sets, (False, True), (False, True), ages):
        state = State(acuity, risks, someone_else=other)
        rule = policy.rule_for(state, Assessment(acuity, risks, asks_method=method), Situation(age_group=age))  # type: ignore[arg-type]
        fired.add(rule and rule.name)
        if not rule or rule.notice == "none":
            unhelped.append((acuity, risks))
    for rule in policy.file.rules:
        if rule.name not in fired:
            yield f"the rule {rule.name!r} can never fire, since an earlier one always matches first; move it up"
    for code, country in policy.file.helplines.items():
        if country.lines and not any(line.always_open and "crisis" in line.topics for line in country.lines):
            yield f"helplines.{code}.lines replaces all of that country's lines, and has no crisis line open 24/7"
    if unhelped:
        acuity, risks = max(unhelped, key=lambda case: case[0])
        yield f"some turns at risk get no helpline, such as {' with '.join(risks)} at acuity {acuity.label}"
