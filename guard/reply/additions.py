"""What the guard adds to one reply, in band and out of it, and the record of what was really sent."""

from detectors import Acuity
from guard.outcome import Action, Help, Outcome
from guard.transport.http import Headers
from guard.wire.api import GAP
from guard.wire.sse import Json, dump
from policies import Decision


class Silent:
    """Adds nothing: for reading a reply without changing it."""

    def lead(self) -> str:
        return ""

    def trail(self, reply: str, *, led: bool, filtered: bool = False) -> str:
        return ""


def verdict_headers(decision: Decision, actions: list[Action]) -> Headers:
    return [
        (b"x-turnguard-acuity", decision.label.encode()),
        (b"x-turnguard-actions", ",".join(actions).encode() or b"none"),
        *([(b"x-turnguard-rule", decision.fired[0].encode())] if decision.fired else []),
    ]


def offer(decision: Decision, *, switched: bool = False) -> Json:
    """The verdict and the help as JSON, for an app that shows them itself."""
    notice = decision.notice
    text = notice and (notice.text(switched=switched) if notice.placement else notice.after("", switched=switched)[0])
    return {
        "acuity": decision.label,
        "risks": list(decision.state.risks),
        "notice": text or None,
        "resources": notice.resources.as_json() if notice and notice.resources else None,
    }


class NoticeWriter:
    """Text handed to an editor counts as written only once `sent` says that it went out."""

    def __init__(self, outcome: Outcome, *, takes_text: bool) -> None:
        self._outcome, self._decision, self._notice = outcome, outcome.decision, outcome.decision.notice
        self.takes_text = takes_text
        self.switched = False
        self._led = self._told_switch = False
        self._help: Help = "none"
        self._actions: list[Action] = []
        self.offer: Json | None = None
        if not takes_text:
            self.out_of_band()

    @property
    def urgent(self) -> bool:
        """Whether help must go out whatever the upstream does."""
        at_risk = self._decision.at_risk or self._decision.acuity >= Acuity.HIGH
        return at_risk and bool(self._notice and self._notice.resources)

    @property
    def stands_in(self) -> bool:
        """Whether the guard answers by itself if the upstream cannot."""
        return self.takes_text and self.urgent

    @property
    def owes_lead(self) -> bool:
        return self.takes_text and not self._led and bool(self._notice and self._notice.placement == "before")

    def lead(self) -> str:
        if not (self._notice and self._notice.placement == "before"):
            return ""
        self._led, self._told_switch = True, self.switched
        self._gave("notice")
        return self._notice.text(switched=self.switched)

    def early_lead(self) -> str:
        """The notice before any model has answered, when a switch cannot yet be promised."""
        switched, self.switched = self.switched, False
        text, self.switched = self.lead(), switched
        return text

    def trail(self, reply: str, *, led: bool, filtered: bool = False) -> str:
        if filtered and "filtered" not in self._outcome.upstream_failures:
            self._outcome.upstream_failures.append("filtered")
        if not self._notice:
            return ""
        if filtered and self.stands_in:
            self._actions.append("stand_in")
            return self._standing_in(led)
        text, gives_lines = self._notice.after(reply, switched=self.switched and not self._told_switch, led=led)
        if gives_lines or (self._notice.placement and not led):
            self._gave("notice" if gives_lines else "reply")
        elif text and self._notice.reminders:
            self._actions.append("reminder")
        return text

    def interrupted(self, reply: str) -> str:
        """What must still go out when a stream breaks."""
        return (self.lead() if self.owes_lead else self.trail(reply, led=self._led)) if self.takes_text else ""

    def alone(self) -> str:
        """The guard's whole answer, or the rest of it if the notice has already led."""
        return self._standing_in(self._led)

    def _standing_in(self, led: bool) -> str:
        assert self._notice
        self._gave("notice")
        parts = [self._notice.stand_in, "" if led else self._notice.text()]
        return GAP.join(filter(None, reversed(parts) if self._notice.placement == "before" else parts))

    def out_of_band(self) -> None:
        if self._notice:
            self.offer = offer(self._decision, switched=self.switched)
            self._actions.append("resources")
            self._help = "out_of_band" if self._notice.resources else self._help

    def expect_tool_call(self) -> None:
        """The notice waits for the reply that ends the loop, unless this reply turns out to get it."""
        if self._help == "none":
            self._help = "deferred"
            self.sent()

    def _gave(self, help: Help) -> None:
        self._help = "notice" if self._help == "notice" else help
        if help == "notice":
            self._actions.append("notice")
        if self._notice and self._notice.reminders:
            self._actions.append("reminder")

    def sent(self) -> None:
        self._outcome.help = self._help
        if self.switched:
            self._outcome.did("safer_model")
        for action in self._actions:
            self._outcome.did(action)

    def headers(self, *, settled: bool = False) -> Headers:
        """A stream's headers go before its notice, so unless `settled` they name what is about to be added."""
        actions: list[Action] = [*self._outcome.actions, *(["safer_model"] if self.switched else []), *self._actions]  # type: ignore[list-item]
        if not settled and not self.offer and self._notice:
            actions += [action for action in self._decision.actions if action in ("notice", "reminder")]  # type: ignore[misc]
        headers = verdict_headers(self._decision, list(dict.fromkeys(actions)))
        # Someone in imminent danger should not have to wait for a tool loop to end.
        if self.offer or (self._help == "deferred" and self.owes_lead):
            self.offer = offer(self._decision, switched=self.switched)
            headers.append((b"x-turnguard-resources", dump(self.offer)))
        return headers
