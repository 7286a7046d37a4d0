"""The error that the command line and the plugin show without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """Bad usage or input. The message says what is wrong, where, and what to do."""


def unknown(what: str, word: str, valid: Iterable[str]) -> UsageError:
    """Refuse a word, with the nearest valid one and the whole choice."""
    choice = sorted(valid)
    nearest = get_close_matches(word, choice, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UsageError(f"Unknown {what} {word!r}.{hint} Valid: {', '.join(choice) or 'none'}.")
