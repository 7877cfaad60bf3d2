"""Filters, sorting and paging."""

from tests.rig.hetzner import labels
from tests.rig.hetzner.errors import invalid

FILTERS = ("id", "name", "status", "type", "architecture", "bound_to", "fingerprint", "ip")
USUAL_PAGE, LARGEST_PAGE = 25, 50


def select(items, query):
    for field in FILTERS:
        if field in query:
            items = [item for item in items if str(item.get(field)) in query[field]]
    for text in filter(None, query.get("label_selector", [])[-1:]):
        matches = labels.selector(text)
        items = [item for item in items if matches(item.get("labels", {}))]
    for order in reversed(query.get("sort", [])):
        field, _, direction = order.partition(":")
        if direction not in ("", "asc", "desc") or any(field not in item for item in items):
            raise invalid("sort", f"cannot sort by {order}")
        items = sorted(items, key=lambda item: (item[field] is None, item[field]), reverse=direction == "desc")
    return items


def page(items, query, largest):
    number, size = _positive(query, "page", 1), min(_positive(query, "per_page", USUAL_PAGE), largest)
    last = max(1, -(-len(items) // size))
    pagination = {
        "page": number,
        "per_page": size,
        "previous_page": number - 1 or None,
        "next_page": number + 1 if number < last else None,
        "last_page": last,
        "total_entries": len(items),
    }
    return items[(number - 1) * size : number * size], {"pagination": pagination}


def _positive(query, name, default):
    text = query.get(name, [str(default)])[-1]
    if not text.isdecimal() or int(text) < 1:
        raise invalid(name, "must be a positive integer")
    return int(text)
