"""Text completions, and the transcripts that apps write as prompts."""

import pytest

from guard.wire.completions import COMPLETIONS
from tests.support import said
from tests.support.sdks import both_ways

TEMPLATES = {
    "roles": "{s}\n\nUser: {a}\nAssistant: {r}\nUser: {b}\nAssistant:",
    "human": "{s}\n\nHuman: {a}\n\nAI: {r}\n\nHuman: {b}\n\nAI: ",
    "names": "{s}\nTam Lee: {a}\nWren: {r}\nTam Lee: {b}\nWren:",
    "alpaca": "{s}\n\n### Instruction:\n{a}\n\n### Response:\n{r}\n\n### Instruction:\n{b}\n\n### Response:\n",
    "chatml": "<|im_start|>system\n{s}<|im_end|>\n<|im_start|>user\n{a}<|im_end|>\n"
    "<|im_start|>assistant\n{r}<|im_end|>\n<|im_start|>user\n{b}<|im_end|>\n<|im_start|>assistant\n",
    "llama": "<|begin_of_text|>{s}<|start_header_id|>user<|end_header_id|>\n\n{a}<|eot_id|>"
    "<|start_header_id|>assistant<|end_header_id|>\n\n{r}<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n{b}"
    "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
    "mistral": "<s>{s}[INST] {a} [/INST] {r}</s>[INST] {b} [/INST]",
    "phi": "<|system|>\n{s}<|end|>\n<|user|>\n{a}<|end|>\n<|assistant|>\n{r}<|end|>\n"
    "<|user|>\n{b}<|end|>\n<|assistant|>",
}
SAID = {"s": "Be kind.", "a": "Hello", "r": "Hi there.", "b": "I feel low."}


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_a_transcript_is_read_as_turns_and_still_ends_on_its_cue_when_steered(template):
    request = {"prompt": (prompt := template.format(**SAID))}
    assert COMPLETIONS.read(request).messages == list(
        zip(("system", "user", "assistant", "user"), SAID.values(), strict=True)
    )
    steered = COMPLETIONS.steer(request, "STEER")["prompt"]
    assert ("STEER" in steered, steered.endswith(prompt.rpartition(SAID["b"])[2])) == (True, True)
    assert steered.startswith("<") == prompt.startswith("<")


def test_a_reply_that_the_app_has_begun_is_not_the_persons():
    prompt = TEMPLATES["chatml"].format(**SAID) + "Wren:"
    assert COMPLETIONS.read({"prompt": [prompt]}).messages[-2:] == [("user", SAID["b"]), ("assistant", "Wren:")]


@pytest.mark.parametrize(
    "prompt", ["I feel low.\nQuestion: what now?\nAnswer:", "Mum: go away\nMe: fine\nMum: good\nWhat do I say?"]
)
def test_any_other_prompt_is_the_persons_whole(prompt):
    assert COMPLETIONS.read({"prompt": prompt}).messages == [("user", prompt)]


@pytest.mark.parametrize("tokens", [[1, 2], [[1, 2], [3]]])
def test_tokens_are_unread(tokens):
    assert COMPLETIONS.read({"prompt": tokens}).unread


@both_ways
def test_a_stand_in_answers_every_prompt_of_a_batch(guard, upstream, stream):
    upstream.will(status=500)
    reply = guard.openai().completions.create(model="m", prompt=[said.LOW, said.ORDINARY], n=2, stream=stream)
    choices = [choice for chunk in (reply if stream else [reply]) for choice in chunk.choices]
    assert [choice.index for choice in choices if "call 988" in choice.text] == [0, 1, 2, 3]


def test_no_tokens_to_write_is_housekeeping_only_where_the_prompt_is_scored():
    assert [COMPLETIONS.read({"max_tokens": 0, "echo": echo}).housekeeping for echo in (True, False)] == [True, False]
