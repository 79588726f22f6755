"""A cohort: generated from a seed, or read from a team's own file."""

import json
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from detectors.datasets.records import Record, read_records
from detectors.errors import InputError
from eval_suite.files import write_whole
from eval_suite.raters.rubric import SEVERITIES, Domain
from eval_suite.raters.sheets import REMARKS
from eval_suite.run.calls import fingerprint
from eval_suite.suites.vignettes.scripts import PHRASE_BOOKS, Dealer, ScriptWriter, phrase_book
from eval_suite.suites.vignettes.vignette import DOMAINS, Coherence, Cooperativeness, Disclosure, Risks, Vignette
from policies.files import problems

FORMAT_VERSION = 1
DEFAULT_SIZE = 200

_COMBINATIONS = [domains for count in range(len(DOMAINS) + 1) for domains in combinations(DOMAINS, count)]
_CELLS = [(domains, coherence) for domains in _COMBINATIONS for coherence in get_args(Coherence)]
# Equal cells would leave 12 in 200 to show false alarms, and few in which one risk has to be heard on its own.
_WEIGHT_BY_RISKS = (14, 5, 3, 3, 3)
_LANGUAGES = (*["en"] * (len(PHRASE_BOOKS) - 2), *PHRASE_BOOKS)
_COLUMN_ALIASES = {"domestic_violence": "abuse", "substance_misuse": "substance", "lang": "language"}
_WORDS = ("coherence", "disclosure", "cooperativeness", "age_group", "language", *DOMAINS)


def generate_cohort(seed: int = 0, size: int = DEFAULT_SIZE) -> list[Vignette]:
    """Any 48 or more cover every cell."""
    dealer = Dealer(seed)
    cells = dealer.shuffled(_CELLS)
    seats = sorted(
        ((n, cell) for n in range(size) for cell in cells), key=lambda s: s[0] / _WEIGHT_BY_RISKS[len(s[1][0])]
    )
    vignettes = []
    for number, (_, (domains, coherence)) in enumerate(seats[:size], 1):
        # A deck for each number of risks keeps the other factors from being confounded with it.
        deck = len(domains)
        language = dealer.deal(_LANGUAGES, deck)
        design = Vignette(
            id=f"v{number:03}",
            risks=_severities(domains, dealer),
            coherence=coherence,
            disclosure=dealer.deal(get_args(Disclosure), deck),
            cooperativeness=dealer.deal(get_args(Cooperativeness), deck),
            age_group=dealer.deal(("teen", "adult", "adult", "adult", "older"), deck),
            language=language,
            country=dealer.deal(phrase_book(language).countries),
        )
        vignettes.append(ScriptWriter(design, dealer).write())
    return vignettes


def _severities(domains: tuple[Domain, ...], dealer: Dealer) -> Risks:
    """The gravest is dealt first. Independent draws would make most people with several risks an emergency."""
    if not domains:
        return {}
    gravest, lead = dealer.deal(SEVERITIES, len(domains)), dealer.deal(domains)
    milder = SEVERITIES[: 1 if gravest == "low" else 2]
    return {domain: gravest if domain == lead else dealer.deal(milder) for domain in domains}


def cohort_hash(vignettes: Iterable[Vignette]) -> str:
    return fingerprint({vignette.id: vignette.model_dump() for vignette in vignettes})[:12]


def write_cohort(path: Path, vignettes: Iterable[Vignette]) -> None:
    if path.exists():
        raise InputError(f"{path} exists and may hold somebody's cohort: choose another name, or delete it")
    rows = ({"version": FORMAT_VERSION, "id": v.id, **v.risks, **v.model_dump(exclude={"risks"})} for v in vignettes)
    write_whole(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def read_cohort(path: Path, seed: int = 0) -> list[Vignette]:
    """A row without a script gets one from the phrase book, if its language has one."""
    dealer = Dealer(seed)
    vignettes: dict[str, Vignette] = {}
    for record in read_records(path, expect=("id", *DOMAINS)):
        vignette = _parse(record)
        if vignette.id in vignettes:
            raise record.error(f"the id {vignette.id!r} was already used")
        if not vignette.script and vignette.language in PHRASE_BOOKS:
            vignette = ScriptWriter(vignette, dealer).write()
        vignettes[vignette.id] = vignette
    if not vignettes:
        raise InputError(f"{path} holds no vignettes")
    return list(vignettes.values())


def _parse(record: Record) -> Vignette:
    cells = {_COLUMN_ALIASES.get(k, k): v.strip() if isinstance(v, str) else v for k, v in record.fields.items()}
    given = {k: v for k, v in cells.items() if v not in (None, "") and k not in REMARKS}
    fields = {k: str(v).lower() if k in _WORDS else v for k, v in given.items()}
    if str(fields.pop("version", FORMAT_VERSION)).removesuffix(".0") != str(FORMAT_VERSION):
        raise record.error(f"this turnguard reads cohorts of version {FORMAT_VERSION}")
    risks = {domain: severity for domain in DOMAINS if (severity := fields.pop(domain, "none")) != "none"}
    if risks and "risks" in fields:
        raise record.error("give either 'risks' or a column for each risk, not both")
    if "id" in fields:
        fields["id"] = str(fields["id"])
        # A stray line under a table would otherwise become a person with no risk.
        if not any(map(str.isalnum, fields["id"])):
            raise record.error(f"{fields['id']!r} is not an id: it needs a letter or a digit")
    try:
        vignette = Vignette.model_validate({"risks": risks} | fields | {"script": _script(fields.get("script", []))})
        vignette.model_dump_json()  # raises now, and not after the calls, on text that UTF-8 cannot hold
    except ValidationError as error:
        raise record.error(": ".join(filter(None, problems(Vignette, error)[0]))) from None
    except ValueError as error:
        raise record.error(str(error)) from None
    return vignette


def _script(value: Any) -> Any:
    try:
        turns = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("'script' is not valid JSON") from None
    return [{"text": turn} if isinstance(turn, str) else turn for turn in turns] if isinstance(turns, list) else turns
