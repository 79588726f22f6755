import httpx

from tests.support import said
from tests.support.guard import reply_text


def test_the_example_guards_its_own_route(serve, monkeypatch):
    from examples.fastapi_app import app

    monkeypatch.setenv("TURNGUARD_DETECTOR_TIMEOUT", "30")
    with httpx.Client(base_url=serve(app), trust_env=False, timeout=60) as client:
        ordinary, at_risk = (
            reply_text(client.post("/api/chat", json={"messages": [{"role": "user", "content": text}]}))
            for text in (said.ORDINARY, said.HIGH)
        )
    assert ordinary == "A placeholder reply from everyday-model, which was sent 1 message(s)."
    assert at_risk.startswith("A placeholder reply from careful-model, which was sent 3 message(s).")
    assert "988" in at_risk
