"""A case's link into the team's own tool."""

import re
from urllib.parse import quote

from guard.events.person import USER_IDS, Ids
from guard.events.records import Event


def link(template: str | None, event: Event, ids: Ids) -> str | None:
    """None where an id that the template needs is missing."""
    if not template:
        return None
    any_user = next(({"user": ids[name]} for name in USER_IDS if name in ids), {})
    values = ids | any_user | {"event": event.id, "trace_id": event.trace_id}
    # A browser takes these two for steps in the path, however they are escaped.
    if any(values.get(name) in (None, ".", "..") for name in re.findall(r"\{(\w+)\}", template)):
        return None
    return template.format_map({name: quote(value, safe="", errors="replace") for name, value in values.items()})
