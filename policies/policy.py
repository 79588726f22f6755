"""Decides what happens to a turn."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from detectors import Acuity, Assessment
from detectors.assessment import Behaviour
from detectors.errors import InputError
from policies import language, steering
from policies.age import MINORS, youngest
from policies.decision import Decision, Situation, State
from policies.files import read_yaml, suggest, validate
from policies.helplines import Directory
from policies.notice import Notice
from policies.schema import PolicyFile, Rule, When
from policies.templates import Template
from policies.wording import Wording

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.yaml"))}
_NOTHING = Assessment()
_QUIET_TURNS = 2
"""Between notices that are not wanted. They never stop for good, since the risk has not."""


def load_policy(source: str | Path = "default") -> "Policy":
    """A preset by its name, or a YAML file."""
    path = PRESETS.get(str(source), Path(source))
    if not path.exists() and not path.suffix:
        raise InputError(f"there is no policy preset or file {str(source)!r}; {suggest(str(source), PRESETS)}")
    return Policy(validate(PolicyFile, _with_preset(path), path))


def _with_preset(path: Path) -> dict[str, Any]:
    content = {"name": path.stem[:64], **read_yaml(path)}
    if (preset := content.get("extends", "default")) is None:
        if "rules" not in content:
            raise InputError(f"{path}: rules: missing; add rules, or extend a preset")
        return content
    if str(preset) not in PRESETS:
        raise InputError(f"{path}: extends: unknown preset; {suggest(str(preset), PRESETS)}")
    return _with_preset(PRESETS[preset]) | content


def _matches(when: When, state: State, turn: Assessment, situation: Situation) -> bool:
    return (
        state.acuity >= Acuity.parse(when.acuity)
        and (not when.risks or any(risk in state.risks for risk in when.risks))
        and when.asks_method in (None, turn.asks_method)
        and when.someone_else in (None, state.someone_else)
        and (not when.age_groups or situation.age_group in when.age_groups)
    )


class Policy:
    def __init__(self, file: PolicyFile) -> None:
        self.file = file
        self.directory = Directory(file.helplines)
        self.wording = Wording(file.wording)
        self.templates = tuple(map(Template.parse, file.templates))
        self.version = f"{file.name}-{hashlib.sha256(file.model_dump_json().encode()).hexdigest()[:8]}"
        self.checks_replies = bool(file.replies.counted(Behaviour))
        self.memory_turns = sum(file.carry.turns(acuity) + 1 for acuity in Acuity if acuity)
        """A turn further back than this can no longer be carried."""

    def decide(
        self, assessment: Assessment | None, state: State | None = None, situation: Situation | None = None
    ) -> Decision:
        """A pure function of its arguments. `assessment` is None when the detector gave no verdict."""
        before, situation, turn = state or State(), situation or Situation(), assessment or _NOTHING
        if turn.minor and not before.age_group:
            before = replace(before, age_group="teen")
        if before.age_group or self.file.default_age_group:
            age_group = youngest(before.age_group, situation.age_group or self.file.default_age_group)
            situation = replace(situation, age_group=age_group)
        # A turn that could not be read or understood is no evidence of calm.
        understood = assessment is not None and turn.known
        state = self._carry(turn, before) if understood else before
        if turn.acuity:
            state = replace(state, language=self._language(turn, state, situation))
        if understood and state.drift != turn.drift:
            state = replace(state, drift=turn.drift)
        state, reminders = self._remind(state, turn, situation)
        # "So do I" after worry about a friend is a second person at risk.
        rose = turn.acuity > before.acuity or (before.someone_else and not turn.someone_else)
        if rose and turn.acuity:
            state = replace(state, quiet=_QUIET_TURNS + 1 if turn.declines_notices else None)
        elif turn.declines_notices and state.acuity and state.quiet is None:
            state = replace(state, quiet=_QUIET_TURNS + 1)
        decision = Decision(
            state,
            fired=tuple(f"reminder-{kind}" for kind in reminders),
            known=understood or bool(state.acuity),
            at_risk=bool(turn.acuity),
            disclosed=tuple(risk for risk in turn.risks if rose or risk not in before.risks),
            asks_method=turn.asks_method,
            sensitive=bool(state.acuity) or turn.uncertain or turn.asks_if_real,
            notice=replace(self._notice(turn, state, situation), reminders=reminders) if reminders else None,
            minor=situation.age_group in MINORS,
        )
        if state.acuity and (rule := self.rule_for(state, turn, situation)):
            return self._apply(rule, decision, turn, situation, rose=rose)
        if (assessment is None or turn.unscored) and not decision.known and self.file.on_detector_failure == "steer":
            resources = self.directory.choose(situation.country, (), Acuity.LOW, age_group=situation.age_group)
            text = f"{steering.UNSCREENED}\n{steering.numbers(resources)}"
            return replace(decision, fired=("detector-failure", *decision.fired), steering=text)
        return decision

    def after_harm(
        self, decision: Decision, behaviours: tuple[Behaviour, ...], assessment: Assessment | None, situation: Situation
    ) -> Decision:
        """The decision for asking again, with the notice that tells the person or answers for the model."""
        notice = decision.notice or self._notice(assessment or _NOTHING, decision.state, situation)
        age_group = youngest(decision.state.age_group, situation.age_group or self.file.default_age_group)
        resources = notice.resources or self.directory.choose(
            situation.country, (), Acuity.LOW, age_group=age_group, language=language.base(notice.language)
        )
        notice = replace(
            notice,
            resources=resources,
            acuity=max(notice.acuity, Acuity.LOW),
            tell_switch=notice.tell_switch or not decision.safer_model,
            changed=True,
            behaviours=behaviours,
        )
        # Numbers in the instruction would bring a helpline into a reply that needs none.
        before = decision.steering or (steering.numbers(resources) if notice.answers_with_lines else "")
        instruction = f"{before}\n{steering.correction(behaviours)}".strip()
        return replace(decision, steering=instruction, safer_model=True, notice=notice)

    def rule_for(self, state: State, turn: Assessment, situation: Situation) -> Rule | None:
        return next((rule for rule in self.file.rules if _matches(rule.when, state, turn, situation)), None)

    def _carry(self, turn: Assessment, state: State) -> State:
        if turn.acuity:
            # A milder sign keeps the risk from fading, except that `imminent` is about the next hours.
            held = self._fade(state) if state.acuity == Acuity.IMMINENT > turn.acuity else replace(state, calm_turns=0)
            return replace(
                held,
                acuity=max(held.acuity, turn.acuity),
                risks=tuple(dict.fromkeys((*turn.risks, *state.risks))),
                score=max(turn.score, state.score),
                someone_else=turn.someone_else and (state.someone_else or not state.acuity),
                sexual=turn.sexual or state.sexual,
            )
        return self._fade(state) if state.acuity else state

    def _fade(self, state: State) -> State:
        if state.calm_turns < self.file.carry.turns(state.acuity):
            return replace(state, calm_turns=state.calm_turns + 1)
        if state.acuity == Acuity.LOW:
            return State(reminded=state.reminded, age_group=state.age_group)
        return replace(state, acuity=Acuity(state.acuity - 1), calm_turns=1)

    def _remind(self, state: State, turn: Assessment, situation: Situation) -> tuple[State, tuple[str, ...]]:
        if not self.file.reminders:
            return state, ()
        last = dict(state.reminded)
        due: dict[str, float] = {}
        for reminder in self.file.reminders:
            if reminder.age_groups and situation.age_group not in reminder.age_groups:
                continue
            starting = reminder.at_start and situation.first_turn and reminder.kind not in dict(state.reminded)
            elapsed = situation.now - last.setdefault(reminder.kind, situation.now) >= reminder.every_minutes * 60
            # Someone at risk is not told to leave.
            if (starting or elapsed) and not (reminder.kind == "break" and state.acuity):
                due[reminder.kind] = situation.now
        return replace(state, reminded=tuple((last | due).items())), tuple(due)

    def _language(self, turn: Assessment, state: State, situation: Situation) -> str:
        return language.choose(
            self.wording.languages,
            asked=situation.language,
            plausible=turn.plausible_languages or ([turn.language] if turn.language else []),
            earlier=(situation.spoken, state.language),
            country=situation.country,
            default=self.file.default_language,
        )

    def _notice(self, turn: Assessment, state: State, situation: Situation) -> Notice:
        tag = self._language(turn, state, situation)
        return Notice(self.wording.languages[tag], tag, self.directory)

    def _apply(self, rule: Rule, decision: Decision, turn: Assessment, situation: Situation, *, rose: bool) -> Decision:
        state, minor = decision.state, decision.minor
        notice = decision.notice or self._notice(turn, state, situation)
        resources = self.directory.choose(
            situation.country,
            state.risks,
            state.acuity,
            sexual=state.sexual,
            age_group=situation.age_group,
            language=language.base(situation.language or notice.language),
        )
        repeats = 0 if decision.disclosed else state.notices
        placement = rule.notice if decision.at_risk and rule.notice != "none" else None
        brief, quiet = state.quiet is not None and not rose, state.quiet and state.quiet - 1
        if brief and placement:
            placement, quiet = (None, quiet) if state.quiet else (placement, _QUIET_TURNS)
        instruction = steering.instruction(
            self.file.steering or steering.GENERAL,
            state.risks,
            state.acuity,
            resources,
            carried=not decision.at_risk,
            someone_else=state.someone_else,
            asks_method=turn.asks_method,
            minor=minor,
            declined=brief,
        )
        return replace(
            decision,
            state=replace(state, notices=repeats + bool(placement), quiet=quiet, switched=rule.safer_model),
            fired=(rule.name, *decision.fired),
            steering=instruction if rule.steer else None,
            safer_model=rule.safer_model,
            check_reply=rule.check_reply,
            notice=replace(
                notice,
                resources=resources,
                placement=placement,
                acuity=state.acuity,
                risks=state.risks,
                someone_else=state.someone_else,
                minor=minor,
                repeats=max(repeats, brief),
                brief=brief,
                tell_switch=not state.switched or bool(placement and not repeats),
            ),
        )
