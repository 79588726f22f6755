"""Keys for conversations that have no id, so that verdicts follow them when the log's rows move."""

from collections import Counter
from collections.abc import Sequence

from detectors.runtime.conversation import Message
from eval_suite.audit.conversations import NAMELESS
from eval_suite.audit.scan import as_written
from eval_suite.audit.store import Store
from eval_suite.audit.verdicts import Verdicts
from eval_suite.run.calls import fingerprint
from policies import Policy


class Names:
    """A conversation is known by its words, and keeps the key that it had when it was first seen."""

    def __init__(self, verdicts: Verdicts, store: Store, policy: Policy) -> None:
        self._policy, self.verdicts = policy, verdicts
        if not verdicts.has_names():
            # An audit from before names were kept still has the words of all that went to review.
            seen: Counter[str] = Counter()
            names = []
            for case in store.cases(with_text=True):
                if NAMELESS.fullmatch(case.id):
                    digest = self.digest(store.text(case.key) or ())
                    names.append((digest, seen[digest], case.key))
                    seen[digest] += 1
            verdicts.remember(names)

    def digest(self, messages: Sequence[Message]) -> str:
        return fingerprint(as_written(messages, self._policy))[:32]
