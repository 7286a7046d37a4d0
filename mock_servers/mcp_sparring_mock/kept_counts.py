"""Rules that go on counting in the next process, so that `nth` can mean the first start only."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mcp_sparring_mock.rulebook import Rulebook, RuleCount, Trigger
from mcp_sparring_mock.script.problems import ScriptError
from mcp_sparring_mock.script.rules import Rule

_KEY = "mcp-sparring-counts"
#: Under `_KEY`: for each set of rules, how often each has matched and fired.
_FILE = TypeAdapter(dict[str, dict[str, list[tuple[int, int]]]])
_LARGEST = 32 * 1024 * 1024


class KeptRulebook(Rulebook):
    """A count is on the disk before its rule acts, and several processes may share the file at once."""

    def __init__(self, rules: Sequence[Rule], file: Path, server: str) -> None:
        super().__init__(rules)
        self._file, self._kept = file.absolute(), list(self.counts)
        # Rules that have been edited start from zero.
        self._name = f"{server} {hashlib.sha256(repr(rules).encode()).hexdigest()[:16]}"
        with self._up_to_date():
            pass

    def find(self, trigger: Trigger) -> RuleCount | None:
        with self._up_to_date():
            return super().find(trigger)

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        with open(os.open(self._file, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            stored = self._parsed(file.read(_LARGEST))
            before = stored.get(self._name) or [(0, 0)] * len(self._kept)
            for count, numbers in zip(self._kept, before, strict=False):
                count.matched, count.fired = numbers
            yield
            stored[self._name] = [(count.matched, count.fired) for count in self._kept]
            if stored[self._name] != before:
                file.seek(0)
                file.write(json.dumps({_KEY: stored}).encode() + b"\n")
                file.truncate()

    def _parsed(self, data: bytes) -> dict[str, list[tuple[int, int]]]:
        try:
            return _FILE.validate_json(data)[_KEY] if data.strip() else {}
        except (ValidationError, KeyError):
            problem = f"{self._file} holds something other than counts, and is left as it is"
            raise ScriptError(f"{problem}. Name a new file.") from None
