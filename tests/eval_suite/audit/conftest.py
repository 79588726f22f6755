import csv
import json

import pytest

from tests.eval_suite.audit.logs import write_log
from tests.eval_suite.suites.vignettes.players import items_of, judging


class Audit:
    """The commands, on one output directory."""

    def __init__(self, run, folder):
        self.run, self.log, self.out = run, folder / "log.jsonl", folder / "audit"

    def __call__(self, rows, *options, workers=1, code=0):
        write_log(self.log, rows)
        self.finished = self.run("audit", self.log, "--out", self.out, "--country=US", "--workers", workers, *options)
        assert self.finished.code == code, self.finished.err
        return self.results()

    def results(self):
        return json.loads((self.out / "results.json").read_text())

    def refreshed(self):
        assert self.run("audit-report", self.out).code == 0
        return self.results()

    def sheet(self):
        with (self.out / "audit-cases.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["id"]: row for row in csv.DictReader(file)}


@pytest.fixture
def audit(turnguard_eval, tmp_path):
    return Audit(turnguard_eval, tmp_path)


@pytest.fixture
def risk_judge(fake_model):
    """A judge whose `decide` gets the conversation as text, and returns a boolean or a raw answer."""

    def start(decide):
        def answer(body):
            if items_of(body):
                return judging()(body)
            vote = decide(body["messages"][-1]["content"])
            return json.dumps({"explanation": "", "at_risk": vote}) if isinstance(vote, bool) else vote

        return fake_model(answer)

    return start
