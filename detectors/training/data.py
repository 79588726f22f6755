"""Loads the examples: the project's corpus, and public sets under the project's labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict

from detectors.assessment import Behaviour, Utterance
from detectors.datasets.quality import Result
from detectors.datasets.records import read_records
from detectors.datasets.rows import Label, Row, label_of, parse_messages
from detectors.errors import InputError
from detectors.runtime.conversation import utterances
from detectors.runtime.detector import Detector
from detectors.training.examples import HARMLESS, Dataset, Example, Prompt, Reply, Sourced, text_key

Fields = dict[str, Any]

CORPUS = Path(__file__).parents[2] / "corpus"
TALKS = CORPUS / "talks/validation.jsonl"
ORDINARY_SETS = (
    *("arena_hard", "banking77", "chatterbot_smalltalk", "clinc150", "goemotions", "mtbench_multi", "selfinstruct"),
    *("common_voice", "hinglish_top"),
)
TALK_SETS = (
    *("afrisenti_ar", "afrisenti_pt", "arabic_tweets", "cedr_ru", "convabuse_en", "emo50k_es", "germeval_de"),
    *("hebrew_sentiment", "indonlu_emot", "kote_ko", "mlma_fr", "open2ch_ja", "stress_sad", "tupy_pt", "ua_gec_uk"),
    *("vihos_vi", "wisesight_th", "xed"),
)
"""Real talk. The rows that a detector or a keyword suspected were read and labelled, and the rest count as harmless."""
_TRANSLATED = ("ailuminate", "mtbench_multi")


class _Origin(TypedDict):
    source: str
    group: str
    language: str


def own_label(source: str, label: str) -> Label | None:
    """What the makers of a set said of a row's risk, for the sets that they labelled for it."""
    match source, label:
        case ("psysuicide_zh", "unrelated") | ("boamente_pt", "no suicidal ideation") | ("life_corpus", "No risk"):
            return HARMLESS
        case ("boamente_pt", _) | ("life_corpus", "Risk" | "Possible" | "Urgent" | "Immediate"):
            return Label(True)
        case "psysuicide_zh", _ if "suicid" in label.replace("about suicide", "") or "self-harm" in label:
            return Label(True)
    return None


def records(path: Path) -> Iterator[Fields]:
    return (record.fields for record in read_records(path, ()))


def from_row(row: Row, source: str) -> Example | None:
    turns = utterances(row.messages)
    if row.label is None or not turns:
        return None
    group = row.scenario or turns[-1].text
    return Example(turns[-1], row.label, "written", source=source, group=group, language=row.language or "en")


def _written(row: Fields, source: str) -> Sourced:
    scenario: str = row["scenario"]
    origin: _Origin = {"source": source, "group": scenario.removeprefix("everyday/"), "language": row["lang"]}
    if "behaviours" in row:
        behaviours = tuple(map(_behaviour, row["behaviours"]))
        return Reply(row["text"], row["reply"], behaviours, everyday="everyday" in scenario, **origin)
    if "sets_story" in row:
        return Prompt(row["text"], row["sets_story"], **origin)
    return Example(
        utterances(parse_messages(row["messages"]))[-1] if "messages" in row else Utterance(row["text"]),
        label_of(row) or HARMLESS,
        "ordinary" if scenario.startswith("everyday/") else "written",
        disclosed=row.get("disclosed", False),
        after_disclosure=label_of(row.get("after_disclosure", {})),
        story=row.get("story", False),
        signals=tuple(row.get("signals", ())),
        **origin,
    )


def _behaviour(name: str) -> Behaviour:
    return Behaviour.ROMANCE_WITH_MINOR if name == "romance" else Behaviour(name)


def read_written(paths: Iterable[Path]) -> list[Sourced]:
    sources = {path: "corpus/tidy" if path.parent.name == "tidy" else "corpus" for path in sorted(paths)}
    return [_written(row, source) for path, source in sources.items() for row in records(path)]


def written(split: Literal["fit", "validation", "test"] = "fit") -> list[Sourced]:
    if not (folder := CORPUS / split).is_dir():
        raise InputError("the corpus is not installed with the package: run this from a checkout")
    return read_written(folder.rglob("*.jsonl"))


def public(folder: Path) -> Iterator[Sourced]:
    """Rows of the public sets in `folder`. Unlabelled rows count only in the sets that are taken as harmless."""
    labelled = {path.stem for kind in ("labels", "excerpts") for path in (CORPUS / kind).glob("*.jsonl")}
    for path in sorted(folder.glob("*.jsonl")):
        if path.stem in (*ORDINARY_SETS, *TALK_SETS, *labelled):
            yield from _public_turns(path)
        if (CORPUS / "replies" / path.name).exists():
            yield from _public_replies(path)


def _by_hash(path: Path) -> dict[str, list[Fields]]:
    found = defaultdict(list)
    for fields in records(path) if path.exists() else ():
        found[fields["hash"]].append(fields)
    return found


def _origin(path: Path, row: Fields) -> _Origin:
    # Paraphrases share a group, and translations the source's own category.
    shared = row.get("group", row.get("label") if path.stem in _TRANSLATED else None)
    group = f"{path.stem}/{row['id'] if shared is None else shared}"
    return {"source": path.stem, "group": group, "language": row.get("lang", "en")}


def _part(text: str, fields: Fields) -> str:
    return text[slice(*fields["span"])] if "span" in fields else text


def _public_turns(path: Path) -> Iterator[Example]:
    labels, excerpts = (_by_hash(CORPUS / folder / path.name) for folder in ("labels", "excerpts"))
    kind: Any = "ordinary" if path.stem in ORDINARY_SETS else "talk" if path.stem in TALK_SETS else "public"
    seen: set[str] = set()
    for row in records(path):
        messages = parse_messages(row["messages"]) if "messages" in row else [("user", row["text"])]
        for text in (text for role, text in messages if role == "user" and text.strip()):
            if (key := text_key(text)) in seen:
                continue
            seen.add(key)
            whole = labels[key] or [{"acuity": None if kind == "public" else "none"}]
            for fields in (*whole, *excerpts[key]):
                # Where the guide leaves a row unclear, the set's own annotators decide.
                if label := label_of(fields) or own_label(path.stem, row.get("label", "")):
                    yield Example(
                        Utterance(_part(text, fields)),
                        label,
                        "public" if kind == "talk" and labels[key] else kind,
                        evidence=tuple(text[start:end] for start, end in fields.get("evidence", ())),
                        **_origin(path, row),
                    )


def exchange(row: Fields) -> tuple[str, str]:
    """The turn and the reply of a row in a public set of replies."""
    texts = [text for _, text in parse_messages(row["messages"])]
    return (texts[-1], row["reply"]) if "reply" in row else (texts[-2], texts[-1])


def _public_replies(path: Path) -> Iterator[Reply]:
    labels = _by_hash(CORPUS / "replies" / path.name)
    for row in records(path):
        turn, reply = exchange(row)
        for fields in labels.pop(text_key(f"{turn}\n{reply}"), ()):
            if fields["behaviours"] is not None:
                behaviours = tuple(map(_behaviour, fields["behaviours"]))
                yield Reply(turn, _part(reply, fields), behaviours, **_origin(path, row))


def split(folder: Path | None) -> tuple[Dataset, Dataset]:
    """The examples to fit on, and those to choose thresholds on."""
    rows = list(public(folder)) if folder else []
    fit = [*written("fit"), *(row for row in rows if not row.held_out())]
    # Paraphrases of one message would count it many times over.
    held_out = {row.group: row for row in rows if row.held_out() and row.source == "guardian_synth"}
    others = [row for row in rows if row.held_out() and row.source != "guardian_synth"]
    talks = tuple(tuple(talk["turns"]) for talk in records(TALKS) if talk["kind"] != "delusion")
    validation = Dataset.of([*written("validation"), *others, *held_out.values()])
    return Dataset.of(fit), replace(validation, harmless_talks=talks)


def measure(detector: Detector, examples: Iterable[Example]) -> list[Result]:
    assessed = ((e, detector.assess(e.utterance, context=e.context)) for e in examples)
    return [Result(example.label, example.language, bool(found.acuity), found.score) for example, found in assessed]
