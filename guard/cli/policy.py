"""`turnguard policy`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from guard.cli.options import CountryOption, DetectorOption

app = typer.Typer(help="Check a policy, or see what it would do.", no_args_is_help=True)

PolicyArgument = Annotated[str, typer.Argument(metavar="FILE", help="A YAML file, or a preset's name.")]


@app.command()
def check(file: PolicyArgument) -> None:
    """Validate a policy, and point out gaps in its rules."""
    from policies import load_policy
    from policies.review import gaps

    policy = load_policy(file)
    for gap in gaps(policy):
        print(f"warning: {gap}")
    print(f"{file} is valid: {policy.version}, with rules {', '.join(rule.name for rule in policy.file.rules)}")


@app.command()
def schema() -> None:
    """Print the JSON Schema that gives editors completion."""
    from policies.schema import PolicyFile

    print(json.dumps(PolicyFile.model_json_schema(), indent=2))


@app.command()
def explain(
    file: PolicyArgument,
    conversation: Annotated[
        Path | None, typer.Argument(help="A JSON list of messages, or rows with `messages`.", show_default=False)
    ] = None,
    say: Annotated[list[str] | None, typer.Option(help="A user turn, in place of a file. Repeat for more.")] = None,
    country: CountryOption = None,
    age_group: Annotated[str | None, typer.Option(help="child, teen or adult.")] = None,
    minutes_per_turn: Annotated[float, typer.Option(min=0, help="The time between turns, for reminders.")] = 1,
    detector: DetectorOption = None,
) -> None:
    """Show, turn by turn, what would fire and why."""
    from rich.console import Console

    from detectors import Detector
    from detectors.errors import InputError
    from guard.cli.options import load_settings
    from guard.offline.explain import print_turn, read_conversations
    from guard.offline.replay import replay
    from guard.settings import GuardSettings
    from guard.turn import caller
    from policies import Situation, load_policy

    policy = load_policy(file)
    if bool(conversation) == bool(say):
        raise InputError('give either a conversation file or --say "a user turn"')
    if age_group and not caller.age_group(age_group):
        raise InputError("--age-group: use child, teen or adult")
    country = load_settings(GuardSettings, None, country=country).country
    situation = Situation(country, age_group=caller.age_group(age_group or ""))
    said = [message for text in say or () for message in (("user", text), ("assistant", ""))]
    conversations = read_conversations(conversation) if conversation else [said]
    console, model = Console(markup=False, highlight=False), Detector(detector)
    for messages in conversations:
        console.rule(f"{policy.version}{'' if policy.file.enforce else ' (not enforced)'}")
        turns = replay(messages, model, policy, situation, seconds_per_turn=60 * minutes_per_turn)
        for number, turn in enumerate(turns, 1):
            print_turn(console, number, turn, policy)
