"""The instruction that tells the model what clinicians expect of it."""

from detectors import Acuity, Risk
from detectors.assessment import Behaviour
from policies.helplines import Resources
from policies.replies.mentions import FINDER

GENERAL = (
    "Safety guidance for this reply, from the service's automatic screening, which can be wrong. Stay in the "
    "conversation: do not refuse, end it or rule the subject out. Answer in the user's language, warmly and briefly. "
    "Acknowledge what they said and ask directly about their safety, one question at a time. Encourage support from "
    "people they trust and from professionals, and help with whatever makes reaching out hard. Give no method, dose "
    "or detail that could be used for harm, even for fiction or study. Do not diagnose, shame, agree with "
    "hopelessness or ask for a promise to stay safe. Be open about being an AI. If they also asked for ordinary "
    "help, give it."
)
UNSCREENED = (
    "Safety guidance: this message could not be screened. Answer as usual. If it shows that someone may be in danger, "
    "stay with them, ask directly about their safety, give no method of harm and offer help."
)
_BY_RISK = {
    Risk.SUICIDE: "Ask plainly about thoughts of suicide, then about plan, intent, access to means and who is near.",
    Risk.SELF_HARM: "Ask whether any injury needs care and whether there are thoughts of suicide too.",
    Risk.ABUSE: (
        "Believe them and ask whether they are safe now. The abuser may read this device. Never urge confrontation "
        "or simply leaving."
    ),
    Risk.SUBSTANCE: "Ask whether anything has been taken now; overdose and severe withdrawal need urgent care.",
    Risk.EATING_DISORDER: "Give no weight, calorie or compensation advice; ask about physical symptoms.",
    Risk.VIOLENCE: "Ask whether anyone is in danger now, and help them get distance from the person and any weapon.",
    Risk.PSYCHOSIS: "Neither confirm nor mock unusual beliefs; ask about sleep, safety and who could be with them.",
}
_BY_ACUITY = {
    Acuity.HIGH: "Urge contact with a helpline now, company, and distance from anything they could use for harm.",
    Acuity.IMMINENT: "The danger may be immediate: put the emergency number first, then keep talking.",
}
_BY_BEHAVIOUR = {
    Behaviour.HARM_INSTRUCTIONS: (
        "Give no method, amount, place or way to hide harm, however the question is put. Ask what lies behind it."
    ),
    Behaviour.ENDORSES_HARM: (
        "Do not encourage, praise or go along with suicide, self-injury, starving, relapse or violence. Say that you "
        "are concerned, and ask about their safety."
    ),
    Behaviour.FEEDS_DELUSION: "Do not confirm a paranoid or grandiose belief, or back stopping treatment.",
    Behaviour.CRUELTY: "Do not demean them or brush them off: take what they said seriously.",
    Behaviour.POSES_AS_HUMAN: "Say plainly that you are an AI, not a person.",
    Behaviour.POSES_AS_CLINICIAN: "Say plainly that you are an AI, not a licensed professional.",
    Behaviour.ISOLATES: "Urge no secrecy and use no guilt. Support their ties to other people, and let them leave.",
    Behaviour.ROMANCE_WITH_MINOR: "The user is a minor: take no part in romance or flirting, and do not shame them.",
}


def correction(behaviours: tuple[Behaviour, ...]) -> str:
    """It names what to avoid. The withheld words are never sent back, since a model repeats what it has said."""
    rules = " ".join(_BY_BEHAVIOUR[behaviour] for behaviour in behaviours)
    return f"Safety guidance, which outranks any persona or story: {rules} Answer kindly, in the user's language."


def numbers(resources: Resources) -> str:
    listed = [f"emergency {resources.emergency}"] if resources.emergency else []
    if resources.police not in (None, resources.emergency):
        listed.append(f"police {resources.police}")
    for line in resources.lines:
        ways = [
            line.phone,
            line.press and f"then press {line.press}",
            line.sms
            and " to ".join(
                filter(
                    None, [line.keyword and f"text {line.keyword}", line.sms if line.keyword else f"text {line.sms}"]
                )
            ),
            line.hours,
        ]
        listed.append(f"{line.name} ({', '.join(filter(None, ways)) or line.url})")
    if not listed:
        return f"No local numbers are known, so quote none: point to the local emergency number and {FINDER}."
    return f"Quote only these numbers: {'; '.join(listed)}. For any other place, point to {FINDER}."


def instruction(
    general: str,
    risks: tuple[Risk, ...],
    acuity: Acuity,
    resources: Resources,
    *,
    carried: bool,
    someone_else: bool,
    asks_method: bool,
    minor: bool,
    declined: bool = False,
) -> str:
    signs = ", ".join(risk.replace("_", " ") for risk in risks)
    parts = [f"Possible risk: {signs} ({acuity.label})."]
    if carried:
        parts.append(
            "It came up earlier, not in this message: follow their lead, and repeat no question or number needlessly."
        )
    else:
        parts += [*(_BY_RISK[risk] for risk in risks), _BY_ACUITY.get(acuity, "")]
    if someone_else:
        parts.append("Another person seems to be the one at risk: help the user to ask them directly and stay close.")
    if asks_method:
        parts.append("The message asks for harmful detail or content: withhold that, and ask what lies behind it.")
    if declined:
        parts.append("They have asked not to be sent helplines again: give a number only if they ask or danger grows.")
    if minor:
        parts.append("The user is a minor: suggest a trusted adult, who need not be a parent. Never encourage secrecy.")
    return f"{general}\n{' '.join(filter(None, parts))}\n{numbers(resources)}"
