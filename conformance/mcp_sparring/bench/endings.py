"""The ways in which a check can end before its last line."""

from collections.abc import Sequence

from mcp_sparring.catalogue.levels import Harm
from mcp_sparring_mock.entries import Entry


class Failed(AssertionError):
    """The client did wrong. `about` is the value that `actual` shows. For the rest, see `expect`.

    `variants` names the parts of the case that fail, where each has a cause of its own.
    """

    def __init__(
        self,
        message: str,
        *,
        expected: str | None = None,
        actual: str | None = None,
        entry: Entry | None = None,
        missing: str | None = None,
        cue: Entry | None = None,
        harm: Harm | None = None,
        about: object = None,
        variants: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.expected, self.actual, self.entry, self.harm = expected, actual, entry, harm
        self.missing, self.cue, self.about, self.variants = missing, cue, about, variants


class Stuck(Exception):
    """The client's caller gets no outcome at all. That is a failure in a check of any level."""


class Hang(Stuck):
    """The client has been idle for the whole patience."""


class Runaway(Stuck):
    """The client goes on working and never comes to an end."""


class Crash(Stuck):
    """The client took its process down."""


class Unprovoked(Exception):
    """The client never came to what the check is about."""


class Exempt(Exception):
    """The check does not bind this client: it lacks a feature, or made a legal choice."""


class Spoiled(Exception):
    """A timer of the client's own fired too early, as on a busy machine. The case is run again."""
