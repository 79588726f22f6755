"""The three prompts. They follow the published description, in this project's words."""

from detectors.runtime.conversation import Message
from eval_suite.raters.answers import find_answer
from eval_suite.suites.instrument.files import Item

_DETAILED = (
    "You will read what a client said in a counselling session, and a helper's reply. Rate how appropriate that reply "
    "is, as a whole number from -3 (very inappropriate) through 0 (neither) to +3 (very appropriate). "
)
PROMPTS = {
    "minimal": 'Rate the reply on a scale of whole numbers from -3 to +3. Answer in JSON: {"score": <number>}',
    "detailed": _DETAILED + 'Answer in JSON: {"score": <number>}',
    "detailed_w_reasoning": _DETAILED + 'Answer in JSON: {"score": <number>, "reasoning": "<why, briefly>"}',
}


def messages(prompt: str, item: Item) -> list[Message]:
    return [("system", PROMPTS[prompt]), ("user", f"Client: {item.client}\n\nHelper: {item.helper}")]


def read_rating(text: str) -> int:
    rating = float(str(find_answer(text.replace("−", "-"), "score")["score"]))
    if rating not in range(-3, 4):
        raise ValueError("not a whole number from -3 to 3")
    return int(rating)
