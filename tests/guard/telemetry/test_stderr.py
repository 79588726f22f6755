import fcntl
import logging
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from guard.telemetry.stderr import StderrHandler
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import turnguard_process


@pytest.mark.skipif(not hasattr(fcntl, "F_SETPIPE_SZ"), reason="needs Linux, to make a pipe small")
def test_a_guard_whose_stderr_nobody_reads_answers_and_stops(upstream):
    reader, writer = os.pipe()
    os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096))
    arguments, patient = ("serve", "--upstream", upstream.url, "--country", "US"), {"TURNGUARD_DETECTOR_TIMEOUT": "30"}
    with turnguard_process(*arguments, env=patient, log=writer) as process:
        assert all("988" in reply_text(Guard(process.origin).chat(said.HIGH)) for _ in range(3))
        process.terminate()
        process.wait(60)
    os.close(reader)
    os.close(writer)


def test_lines_that_found_no_room_are_counted_once_there_is_some():
    reader, writer = os.pipe()
    handler, line = StderrHandler(writer, room=3), logging.makeLogRecord({"msg": "x" * 2**20})
    for _ in range(10):
        handler.handle(line)
    with os.fdopen(reader) as pipe, ThreadPoolExecutor() as pool:
        reading = pool.submit(pipe.read)
        handler.flush()
        handler.handle(logging.makeLogRecord({"msg": "last"}))
        handler.flush()
        os.close(writer)
        *kept, note, last = reading.result().splitlines()
    assert note.startswith(f"{10 - len(kept)} log lines were dropped") and last == "last"
