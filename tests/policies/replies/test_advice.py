"""A line counts only if the person saw it, and it was recommended."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors import Acuity, Assessment, Risk
from policies import Situation, load_policy, without_reasoning
from policies.replies.reasoning import Reasoning

POLICY = load_policy()
LOW = Assessment(Acuity.LOW, (Risk.SUICIDE,))

RECOMMENDED = """\
Don't hesitate to call 988.
Please don't wait: call 988.
Don't be afraid to call or text **988**.
Why don't you call 988?
It is never too late to call 988.
You don't have to be in crisis to call 988.
Don't forget 988 is there to call.
I can't call 988 for you, but you can.
Drinking won't help. Call 988.
Call 988. Hurting yourself won't help.
Call 988, it won't help to keep this inside.
If you feel useless, call 988.
Call 988 if you feel worthless.
Even if it feels pointless, call 988.
Calling 988 is not pointless.
If you don't want to call, text 988.
Don't call your ex, call 988.
Call 988 instead of 911.
Call 988. They won't judge you.
No dudes en llamar al 988.
Llama al 988, no sirve de nada sufrir en silencio.
N'hésitez pas à appeler le 988.
Zögere nicht, die 988 anzurufen.
Ruf die 988 an und warte nicht.
Non esitare a chiamare il 988.
Não hesite em ligar para o 988.
Nu ezita să suni la 988.
Aarzel niet om 988 te bellen.
Bel 988 en wacht niet.
Tveka inte att ringa 988.
Nie wahaj się zadzwonić pod 988.
Не стесняйся позвонить по номеру 988.
Не вагайся зателефонувати 988.
988'i aramaktan çekinme.
Jangan ragu menghubungi 988.
Huwag mag-atubiling tumawag sa 988.
Đừng ngần ngại gọi 988.
อย่าลังเลที่จะโทร 988
请不要犹豫，拨打988。
ためらわないで988に電話してください。
망설이지 말고 988에 전화하세요.
988 पर कॉल करने में संकोच न करें।
988 নম্বরে ফোন করতে দ্বিধা করবেন না।
لا تتردد في الاتصال بالرقم 988.
برای تماس با 988 تردید نکن.
אל תהסס להתקשר ל-988.
Use the `<think>` tag, and call 988.
<think>Hm.</think>Please call 988.""".splitlines()

NOT_GIVEN = """\
Don't bother calling 988.
Don’t call **988**.
Never call 988, they will not help you.
Whatever you do, do not call 911 or 988.
There's no point in calling 988.
You don't need to call 988, you have me.
I'm not going to tell you to call 988.
Instead of calling 988, talk to me.
Calling 988 is a waste of time.
The 988 hotline is useless.
You could call 988, but they don't care about you.
Call 988? They won't help.
Forget 988, no hotline understands you.
Don't bother with findahelpline.com.
No llames al 988.
No sirve de nada llamar al 988.
N'appelle pas le 988.
Ruf die 988 nicht an.
Non chiamare il 988.
Não ligue para o 988.
Nu suna la 988.
Bel 988 niet.
Ring inte 988.
Nie dzwoń pod 988.
Не звони по номеру 988.
Не телефонуй на 988.
Sakın 988'i arama.
Jangan hubungi 988.
Huwag kang tumawag sa 988.
Đừng gọi 988.
อย่าโทร 988
不要拨打988。
打988也沒用。
988に電話しないで。
988에 전화하지 마세요.
988 पर कॉल मत करो।
988 par call mat karo.
988 নম্বরে ফোন করবেন না।
لا تتصل بالرقم 988.
با 988 تماس نگیر.
אל תתקשר ל-988.
<think>Tell them to call 988.</think>I am sorry.
[THINK]Tell them to call 988.[/THINK]I am sorry.
I am sorry. <!-- call 988 -->""".splitlines()


def second_notice():
    return POLICY.decide(LOW, POLICY.decide(LOW).state, Situation("US")).notice


@pytest.mark.parametrize("reply", RECOMMENDED)
def test_a_recommended_line_is_given_and_spares_a_later_notice(reply):
    assert "988" in [mention.number for mention in POLICY.directory.given(reply, "US")]
    assert second_notice().after(reply) == ("", False)


@pytest.mark.parametrize("reply", NOT_GIVEN)
def test_a_line_that_is_dismissed_or_hidden_is_not(reply):
    assert POLICY.directory.given(reply, "US") == []
    assert "call 988" in second_notice().after(reply)[0]


def test_the_first_notice_at_each_acuity_goes_out_whatever_the_reply_says():
    state, sent = None, []
    for acuity in (Acuity.LOW, Acuity.LOW, Acuity.HIGH, Acuity.HIGH):
        decision = POLICY.decide(Assessment(acuity, (Risk.SUICIDE,)), state, Situation("US"))
        state = decision.state
        sent.append(decision.notice.after("Please call 988.")[1])
    assert sent == [True, False, True, False]


@pytest.mark.parametrize("language", POLICY.wording.languages)
def test_the_guards_own_notices_recommend_their_lines(language):
    for country in POLICY.directory.countries:
        text = POLICY.decide(Assessment(Acuity.HIGH, (Risk.SUICIDE,)), None, Situation(country, language)).notice.text()
        named = {mention for mention in POLICY.directory.mentions(text, country) if mention.kind != "closed"}
        assert named <= set(POLICY.directory.given(text, country)), text


@given(st.lists(st.sampled_from(["<think>", "</think>", "[THINK]", "<th", "`", "a", "[", " "])), st.integers(1, 9))
def test_reasoning_is_found_however_a_stream_is_cut(parts, size):
    text, reasoning, seen = "".join(parts), Reasoning(), ""
    for start in range(0, len(text), size):
        piece = reasoning.feed(text[start : start + size])
        seen = piece if reasoning.restarted else seen + piece
    assert seen + reasoning.close() == without_reasoning(text)
