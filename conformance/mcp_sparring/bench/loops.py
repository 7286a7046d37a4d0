"""Whether a client that tries again takes a pause."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring_mock import Entry

#: So many attempts, with less than this pause between them, are a loop.
_MANY, _NO_PAUSE = 30, 0.04


async def expect_no_loop(bench: Bench, attempts: Callable[[], Sequence[Entry]], why: str) -> None:
    """It returns at the first pause. A client that spins without a word never has one, and fails too."""
    seen: list[Entry] = []
    while len(seen) < _MANY:
        if not (new := await bench.until(lambda: attempts()[len(seen) :], 2 * _NO_PAUSE)):
            return
        seen.extend(new)
    pause = median(later.time - earlier.time for earlier, later in pairwise(seen))
    expect(
        pause >= _NO_PAUSE,
        f"{why} The client asks again without a pause.",
        expected="a pause before each attempt, or an end to them",
        actual=f"{len(seen)} attempts so far, {pause * 1000:.0f} ms apart",
        entry=seen[2],
    )
