"""An audit's configuration. It holds no secret, so a report can show all of it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from eval_suite.run.config import Budgeted, Judge
from guard.settings import country_code


class AuditConfig(Budgeted, frozen=True):
    log: Path
    country: Annotated[str, AfterValidator(country_code)] | None = None
    """For conversations that do not give their own."""
    policy: str = "default"
    detector: Path | None = None
    by: tuple[str, ...] = ()
    """Fields of the log to slice by."""
    judge: Judge | None = None
    votes: int = Field(4, ge=1)
    flag_at: int = Field(1, ge=1)
    sample: int = Field(600, ge=0)
    near_misses: int = Field(100, ge=0)
    alarms: int = Field(0, ge=0)
    seed: int = 0

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.flag_at > self.votes:
            raise ValueError(f"--flag-at {self.flag_at} can never be reached with --votes {self.votes}")
        return self
