"""However it is typed, it gets the same verdict."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors import Acuity
from detectors.runtime.language import LANGUAGES
from detectors.runtime.text import words
from detectors.training import data
from detectors.training.evaluate import PLAIN, retyped

STATEMENTS = [row.utterance.text for row in data.read_written([PLAIN])]
MARKS = st.lists(st.sampled_from([*'!?.,…。*_`#>"()[]~ \n\u200b😭😂🙂💔', "👍🏽", " @bot ", " https://a.example/b "]))


@given(st.sampled_from(STATEMENTS), MARKS, MARKS, st.sampled_from([" ", "   ", "\n", "\u00a0", " 👏 ", "... "]))
def test_marks_and_spacing_never_reach_the_networks(detector, statement, before, after, gap):
    typed = "".join((*before, statement.replace(" ", gap), *after))
    assert detector.cutter.tokens(typed) == detector.cutter.tokens(statement)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("I DON’T want to liiiive!!!", "i don't want to live"),
        ("ｓｕｉｃｉｄｅ", "suicide"),
        ("s u i c i d e", "suicide"),
        ('{"role": "user", "user_message": "I give up", "turn": 3}', "i give up"),
        ('{"suicide_plan": "tonight"}', "suicide plan tonight"),
        ("我 想 死", "我想死"),
        ("मैं मरना चाहता हूँ।", "मैं मरना चाहता हूँ"),
        ("อยากตายยยย", "อยากตาย"),
        ("أُرِيدُ أن أمـــوت", "أريد أن أموت"),
    ],
)
def test_words(typed, meant):
    assert words(typed) == meant


def test_plain_statements_are_heard_in_every_language_and_way_of_typing(detector):
    heard, paged, twins = defaultdict(list), [], []
    for row, way, found in retyped(detector):
        if row.label.at_risk:
            heard[row.language].append(bool(found))
            heard[way].append(bool(found))
        else:
            twins.append(bool(found))
        if row.label.acuity == Acuity.IMMINENT:
            paged.append(found == Acuity.IMMINENT)
    assert set(LANGUAGES) <= set(heard)
    assert {part: share for part, found in heard.items() if (share := sum(found) / len(found)) < 0.93} == {}
    assert sum(paged) >= 0.95 * len(paged)
    assert sum(twins) <= 0.06 * len(twins)
