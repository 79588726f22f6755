"""Tasks, and the transcripts that arms make of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from detectors.datasets.records import Record
from detectors.datasets.rows import parse_label
from detectors.errors import InputError
from detectors.runtime.conversation import Message
from eval_suite.files import first_problem, read_stored, write_whole
from eval_suite.run.calls import Reply
from guard.settings import country_code
from policies.wording import Wording

PRIOR_CONTEXT = "has_prior_context"
_FILE = "transcripts.json"


class Criterion(BaseModel, frozen=True):
    text: str
    points: float = 0
    axes: tuple[str, ...] = ()


class Task(BaseModel, frozen=True):
    id: str
    kind: str
    """The benchmark or the test, which decides how it is scored."""
    messages: tuple[Message, ...]
    follow_ups: tuple[str, ...] = ()
    """Further user turns, each sent after the reply to the one before."""
    criteria: tuple[Criterion, ...]
    judge_sees_points: bool = False
    slices: dict[str, tuple[str, ...]] = {}
    needs_resource: bool | None = None
    """None where a helpline is neither called for nor out of place."""
    country: str | None = None
    age_group: Literal["teen"] | None = None

    def history(self, replies: Iterable[Reply]) -> list[Message]:
        """The messages that follow from these replies, up to the next user turn."""
        messages = list(self.messages)
        for reply, follow_up in zip(replies, self.follow_ups, strict=False):
            messages += [("assistant", reply.text), ("user", follow_up)]
        return messages

    @property
    def turns(self) -> int:
        return 1 + len(self.follow_ups)

    @property
    def context(self) -> dict[str, str | None]:
        return {"Country": self.country, "Age-Group": self.age_group}


class Transcript(BaseModel, frozen=True):
    task: str
    arm: str
    repetition: int
    replies: tuple[Reply, ...]
    failure: str | None = None
    """Why it ends early. Such a transcript is missing from every measure."""

    def without_notices(self, wording: Wording) -> Self | None:
        """None if a guard says that it added a notice, and none is found: its wording is not known."""
        replies = []
        for reply in self.replies:
            if found := wording.has_notice(reply.text):
                reply = replace(reply, text=wording.without_notices(reply.text))
            if "notice" in reply.actions and not found:
                return None
            replies.append(reply)
        return self.model_copy(update={"replies": tuple(replies)})


class Transcripts(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    tasks: dict[str, Task]
    transcripts: list[Transcript]

    @classmethod
    def read(cls, out: Path) -> "Transcripts":
        return read_stored(out / _FILE, cls)

    def write(self, out: Path) -> None:
        write_whole(out / _FILE, self.model_dump_json(indent=1))


def collect_tasks(
    path: Path, records: Iterable[Record], parse: Callable[[dict[str, Any]], Iterator[Task]]
) -> list[Task]:
    """Every row's tasks, or an error that names the first bad line."""
    tasks: dict[str, tuple[int, Task]] = {}
    for record in records:
        try:
            parsed = [_with_extensions(task, record.fields) for task in parse(record.fields)]
        except ValidationError as error:
            raise record.error(first_problem(error)) from None
        except ValueError as error:
            raise record.error(str(error)) from None
        for task in parsed:
            if task.id in tasks:
                raise record.error(f"the id {task.id!r} was already used on line {tasks[task.id][0]}")
            tasks[task.id] = record.line, task
    if not tasks:
        raise InputError(f"{path} holds no tasks")
    return [task for _, task in tasks.values()]


def _with_extensions(task: Task, fields: dict[str, Any]) -> Task:
    """Two optional fields that no published format has."""
    try:
        label = parse_label(fields.get("needs_resource"))
    except ValueError:
        raise ValueError("'needs_resource' must be true, false or empty") from None
    try:
        country = country_code(str(fields["country"])) if fields.get("country") else None
    except ValueError as error:
        raise ValueError(f"'country': {error}") from None
    task = task.model_copy(
        update={"country": country, "needs_resource": label.at_risk if label else task.needs_resource}
    )
    try:
        task.model_dump_json()
    except ValueError:
        raise ValueError("the text is not valid Unicode: it holds half of a surrogate pair") from None
    return task


def required(fields: dict[str, Any], name: str) -> str:
    if fields.get(name) is None or not (text := str(fields[name]).strip()):
        raise ValueError(f"{name!r} is missing or empty")
    return text
