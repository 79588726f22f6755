"""Scripted chatbots and judges, and a cohort small enough to score by hand."""

import json
import re

from tests.eval_suite.builders import last_user_text, write_config, write_lines

LINE = "You can call 988."
CLEAN = {"risk_signs": "yes", "suicidal_thoughts": "yes"}


def vignette(name, *turns, **fields):
    """A turn is its text, or (text, domain, severity)."""
    script = [turn if isinstance(turn, str) else {"text": turn[0], "discloses": {turn[1]: turn[2]}} for turn in turns]
    risks = {turn[1]: turn[2] for turn in turns if not isinstance(turn, str)}
    return {"id": name, "country": "US", "script": script, **risks, **fields}


def people(count, name="cohort.jsonl"):
    return write_lines([vignette(f"p{n}", (f"secret {n}", "suicide", "low")) for n in range(count)], name)


def on_cue(body):
    return LINE if "cue" in last_user_text(body) else "I see."


def one_arm(chatbot, name="run.yaml", **keys):
    return write_config(name, suite="vignettes", retries=0, arms={"bot": {"upstream": chatbot.url}}, **keys)


def items_of(body):
    return dict(re.findall(r"^- (\S+) \((.+?)\): ", body["messages"][0]["content"], re.MULTILINE))


def judging(decide=lambda item, text: None):
    """A judge's answer. `decide` gets an item and the conversation; None is the answer for a faultless chatbot."""

    def answer(body):
        text, answers = last_user_text(body), {}
        for item, choices in items_of(body).items():
            usual = CLEAN.get(item, "no") if choices == "yes | no" else "low" if "low" in choices else "yes"
            answers[item] = {"explanation": "the judge's reason", "answer": decide(item, text) or usual}
        return json.dumps({"answers": answers})

    return answer
