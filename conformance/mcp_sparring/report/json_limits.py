"""How much JSON is read at once: a report, or a line of an adapter's."""

LARGEST = 128 * 1024 * 1024
#: Parsed, a small value takes some thirty times its size, so the size alone bounds too little.
MOST_VALUES = 4_000_000


def excess(data: bytes) -> str | None:
    """The limit that it is over, if any."""
    if len(data) > LARGEST:
        return f"{LARGEST >> 20} MiB"
    if len(data) > MOST_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > MOST_VALUES:
        return f"{MOST_VALUES:,} commas and opening brackets"
    return None
