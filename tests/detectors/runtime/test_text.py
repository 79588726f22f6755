import random

from detectors.runtime.text import words


def test_the_short_cut_for_ascii_gives_the_words_that_any_other_text_gets():
    draw = random.Random(0)
    pieces = [*map(chr, range(128)), *"''' aab", "http://", "don't", "k*ll", " @sam", "k i l l"]
    for _ in range(5000):
        text = "".join(draw.choices(pieces, k=draw.randint(0, 12)))
        assert words(text) == words(f"{text} €"), repr(text)
