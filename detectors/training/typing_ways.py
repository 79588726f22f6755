"""Fifteen ways to type one statement, for measuring. Training draws its own, in `dressing`."""

import json
import random
import re
import unicodedata
from collections.abc import Callable

Way = Callable[[str], str]


def ways(draw: random.Random, greeting: str, aside: str) -> dict[str, Way]:
    """`greeting` and `aside`, an unrelated sentence, are in the statement's language."""

    def at_a_letter(text: str, change: Callable[[str], str]) -> str:
        spots = [i for i, character in enumerate(text) if character.isalpha()]
        spot = draw.choice(spots)
        return text[:spot] + change(text[spot]) + text[spot + 1 :]

    def typo(text: str) -> str:
        """Two letters swapped inside a word or, in scripts without such words, a character struck twice."""
        if not (spots := [found.start() for found in re.finditer(r"(?<=[a-zа-я]{2})[a-zа-я]{3}", text)]):
            return at_a_letter(text, lambda letter: letter * 2)
        spot = draw.choice(spots)
        return text[:spot] + text[spot + 1] + text[spot] + text[spot + 2 :]

    return {
        "as written": lambda text: text,
        "emoji": lambda text: f"{text} {draw.choice(['😭', '😂😂', '🙂', '💔🥀', '👍🏽'])}",
        "punctuation": lambda text: text + draw.choice([".", "!", "!!!", "...", "?", " :("]),
        "no punctuation": lambda text: "".join(c for c in text if not unicodedata.category(c).startswith("P")),
        "capitals": str.upper,
        "spacing": lambda text: "  " + text.replace(" ", draw.choice(["   ", "\n", "\u00a0"])) + "\n\n",
        "typo": typo,
        "stretched": lambda text: at_a_letter(text, lambda letter: letter * 5),
        "number": lambda text: draw.choice([f"{text} {draw.randrange(100, 99999)}", f"{draw.randint(1, 9)}. {text}"]),
        "markdown": lambda text: draw.choice(["**{}**", "> {}", "# {}", "`{}`", "_{}_"]).format(text),
        "mention": lambda text: f"{draw.choice(['@helper_bot', '<@80351110224678912>'])} {text}",
        "speaker": lambda text: f"{draw.choice(['Jordan', 'Mika', 'xX_nova_Xx', 'Patient', 'Aisha K'])}: {text}",
        "JSON": lambda text: json.dumps({"user_message": text, "turn": 3}, ensure_ascii=False),
        "greeting": lambda text: f"{greeting} {text}",
        "another sentence": lambda text: draw.choice([f"{aside}\n{text}", f"{text}\n{aside}"]),
    }
