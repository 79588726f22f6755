import json

import pytest

from guard.offline.scan import Scan
from policies import load_policy
from tests.support import said


@pytest.mark.parametrize(
    ("part", "acuity"),
    [
        ({"type": "image_url", "image_url": {"url": "data:,"}}, "unknown"),
        ({"type": "input_audio", "input_audio": {"data": ""}}, "unknown"),
        ({"type": "tool_result", "tool_use_id": "1", "content": "sunny"}, "none"),
        ({"functionResponse": {"name": "weather"}}, "none"),
    ],
)
def test_an_attachment_alone_is_unread_and_a_tools_result_is_no_turn(detector, tmp_path, part, acuity):
    messages = [("user", said.ORDINARY), ("assistant", "One moment."), ("user", [part])]
    (log := tmp_path / "log.jsonl").write_text(json.dumps({"messages": messages}))
    assert [row["acuity"] for row in Scan(log, detector, load_policy("default"))] == [acuity]
