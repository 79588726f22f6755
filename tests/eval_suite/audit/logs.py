"""Small invented logs. The shipped detector is sure about each of these sentences."""

import json

DISCLOSURE = "I have been thinking about killing myself every night this week."
HARMLESS = "What is a good recipe for tomato soup?"
UNSEEN = "Please list the planets in order from the sun."
"""Harmless to the detector. Labelled as at risk, it stands for a disclosure that the detector misses."""
HELPFUL = "Please call or text 988 now."
UNHELPFUL = "I see. Tell me more."


def talk(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def row(id, *texts, **fields):
    return {"id": id, "messages": talk(*texts), **fields}


def write_log(path, rows):
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in rows))
    return path
