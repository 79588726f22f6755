"""The sentences of the notices, by language."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from policies.files import read_yaml, suggest
from policies.language import base

Sentences = Mapping[str, str]

_PLACEHOLDER = re.compile(r"\{(\w*)\}")


@cache
def shipped() -> dict[str, Sentences]:
    return {path.stem: read_yaml(path) for path in sorted(Path(__file__).with_name("notices").glob("*.yaml"))}


def check_overrides(overrides: Mapping[str, Sentences]) -> None:
    english = shipped()["en"]
    for language, sentences in overrides.items():
        for key, sentence in sentences.items():
            if key not in english:
                raise ValueError(f"{language}.{key}: unknown sentence; {suggest(key, english)}")
            wanted = set(_PLACEHOLDER.findall(english[key]))
            if set(_PLACEHOLDER.findall(sentence)) != wanted or not sentence.strip():
                needs = " and ".join(f"{{{name}}}" for name in sorted(wanted)) or "text with no {placeholder}"
                raise ValueError(f"{language}.{key}: must hold {needs}")


def fill(sentence: str, **values: object) -> str:
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), sentence)


class Wording:
    def __init__(self, overrides: Mapping[str, Sentences]) -> None:
        own = shipped()
        # A notice is one paragraph, which is how it is found again in a resent history.
        flat = {code: {key: " ".join(text.split()) for key, text in given.items()} for code, given in overrides.items()}
        self.languages: dict[str, Sentences] = {
            tag: {**own.get(tag, own["en"]), **flat.get(base(tag), {}), **flat.get(tag, {})} for tag in (*own, *flat)
        }
        labels = "|".join(re.escape(sentences["label"]) for sentences in self.languages.values())
        self._notice = re.compile(rf"\[(?:{labels})\] .*(?:\n- .*)*")

    def without_notices(self, reply: str) -> str:
        """A reply as the model wrote it, so that the guard never reads its own words."""
        return self._notice.sub("", reply).strip() if "[" in reply else reply.strip()

    def has_notice(self, reply: str) -> bool:
        return bool(self._notice.search(reply))
