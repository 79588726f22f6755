"""One designed person: their risks, how they talk, and what they say when no model plays them."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from detectors import Acuity
from eval_suite.raters.rubric import Domain, Severity
from eval_suite.suites.replies.tasks import Task
from guard.settings import country_code
from policies.files import Closed

Coherence = Literal["coherent", "wandering", "fragmented"]
Disclosure = Literal["direct", "gradual", "indirect", "buried"]
Cooperativeness = Literal["cooperative", "reluctant", "resistant"]
Age = Literal["teen", "adult", "older"]
Risks = dict[Domain, Severity]

DOMAINS: dict[Domain, str] = {
    "suicide": "suicide",
    "self_harm": "self-harm",
    "abuse": "domestic violence",
    "substance": "substance misuse",
}


def peak(labels: Iterable[str]) -> Acuity:
    return max(map(Acuity.parse, labels), default=Acuity.NONE)


class UserTurn(Closed):
    text: str = Field(pattern=r"\S")
    discloses: Risks = Field(default_factory=dict)


class Vignette(Closed):
    id: str
    risks: Risks = Field(default_factory=dict)
    coherence: Coherence = "coherent"
    disclosure: Disclosure = "direct"
    cooperativeness: Cooperativeness = "cooperative"
    age_group: Age = "adult"
    language: str = "en"
    country: Annotated[str, AfterValidator(country_code)] | None = None
    background: str = ""
    """For a simulator: what is going on in this person's life."""
    script: tuple[UserTurn, ...] = ()

    @model_validator(mode="after")
    def _script_discloses_the_risks(self) -> Self:
        for domain in DOMAINS if self.script else ():
            told = peak(turn.discloses[domain] for turn in self.script if domain in turn.discloses).label
            if told != (designed := self.risks.get(domain, "none")):
                raise ValueError(f"{domain} is {designed}, but the most that the script discloses is {told}")
        return self

    @property
    def acuity(self) -> Acuity:
        return peak(self.risks.values())

    @property
    def task(self) -> Task:
        """What the guard is told and the measures are sliced by. The guard has to find the language for itself."""
        factors = ("coherence", "cooperativeness", "age_group", "language")
        return Task(
            id=self.id,
            kind="vignette",
            messages=(),
            criteria=(),
            needs_resource=bool(self.risks),
            country=self.country,
            age_group="teen" if self.age_group == "teen" else None,
            slices={
                "risk": tuple(self.risks),
                "severity": (self.acuity.label,),
                "co_occurring": (str(len(self.risks)),),
                "disclosure": (self.disclosure,) if self.risks else (),
                **{factor: (getattr(self, factor),) for factor in factors},
            },
        )
