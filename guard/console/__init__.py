"""The responders' tools: the page of cases, and the drill."""
