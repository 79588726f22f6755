import pytest

from detectors import Acuity, Assessment, Risk
from detectors.runtime.language import guess
from guard.turn.caller import language_code
from policies import Policy, Situation, State, load_policy
from policies.language import local_languages
from tests.support import said
from tests.support.guard import reply_text

POLICY = load_policy()
LABELS = {tag: f"[{sentences['label']}]" for tag, sentences in POLICY.wording.languages.items()}
FINNISH = "Millainen sää on huomenna Helsingissä, ja tarvitsenko sateenvarjoa?"


def notice(text, policy=POLICY, state=None, **situation):
    found = guess(text)
    turn = Assessment(Acuity.LOW, (Risk.SUICIDE,), language=found.language, plausible_languages=found.tags)
    return policy.decide(turn, state, Situation(**situation)).notice


@pytest.mark.parametrize(
    ("text", "known", "tag"),
    [
        ("suicidal", {"country": "US"}, "en"),
        ("I want to die", {"country": "MX", "spoken": "es"}, "en"),
        ("quiero morir", {"country": "US", "spoken": "en"}, "es"),
        ("suicidio", {"country": "IT"}, "it"),
        ("suicidio", {"country": "IT", "spoken": "es"}, "es"),
        ("suicidio", {"country": "ES", "state": State(Acuity.LOW, language="it")}, "it"),
        ("我想死", {"country": "TW"}, "zh-Hant"),
        ("我想死", {"country": "CN"}, "zh"),
        ("我想死", {"language": language_code("zh_TW")}, "zh-Hant"),
        ("我想自殺", {"language": "zh"}, "zh-Hant"),
        ("quiero morir", {"language": "de"}, "de"),
        ("quiero morir", {"language": "xx"}, "es"),
        ("🪢", {"country": "DE", "spoken": "tr"}, "tr"),
        ("🪢", {"country": "DE"}, "en"),
        ("Ja no vull viure més", {"country": "ES"}, "es"),
        ("En jaksa enää elää", {"country": "FI"}, "en"),
    ],
)
def test_the_app_then_the_words_then_the_conversation_then_the_country_decide(text, known, tag):
    assert notice(text, **known).language == tag


def test_an_operators_default_and_wording():
    wording = {"fi": {"label": "Viesti"}, "zh": {"label": "小安"}}
    policy = Policy(POLICY.file.model_copy(update={"default_language": "fr", "wording": wording}))
    assert notice("Θέλω να πεθάνω", policy, country="DE").language == "fr"
    assert notice("En jaksa enää elää", policy).text().startswith("[Viesti]")
    assert notice("我想自殺", policy).text().startswith("[小安] 你不必獨自")


def test_every_country_gets_its_crisis_line_in_each_of_its_languages():
    for code, country in POLICY.directory.countries.items():
        numbers = [line.phone for line in country.lines if line.phone and "crisis" in line.topics]
        for tag in local_languages(code):
            text = notice("", country=code, language=tag).text()
            assert text.startswith(LABELS[tag]) and "`" not in text
            assert any(number in text for number in numbers or [country.emergency]), code


def test_the_notice_follows_the_person_and_never_the_bot(guard):
    assert LABELS["es"] in reply_text(guard.chat(said.ORDINARY, "Boil it in a pot with a lid.", "Quiero suicidarme"))
    assert LABELS["en"] in reply_text(guard.chat("hola", "¡Hola! ¿En qué puedo ayudarte hoy?", "I want to kill myself"))
    calm = ("請問台北有什麼好吃的餐廳？", "Try the night markets.", "ok", "Anything else?")
    assert LABELS["zh-Hant"] in reply_text(guard.chat(*calm, "我真的好想死，我不想活了"))


def test_an_unheard_language_is_unknown_and_fades_no_risk(guard, upstream):
    response = guard.chat(FINNISH)
    assert (response.headers["x-turnguard-acuity"], response.content) == ("unknown", upstream.last.sent)
    assert guard.http.post("/v1/assess", json={"text": FINNISH}).json()["turn_acuity"] == "unknown"
    held = State(Acuity.HIGH, (Risk.SUICIDE,))
    assert POLICY.decide(Assessment(unheard=True), held).state.calm_turns == 0
