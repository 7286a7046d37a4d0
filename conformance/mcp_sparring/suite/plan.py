"""Checks the settings, and works out which cases a client gets."""

import os
import random
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from mcp_sparring.catalogue import covers, matches
from mcp_sparring.catalogue.checks import Case
from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.catalogue.levels import Level
from mcp_sparring.catalogue.quick import QUICK, QUICK_CHECKS
from mcp_sparring.clients.messages import Declaration
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.settings import Settings, pairs
from mcp_sparring.suite.known_failures import KnownFailures, read_known_failures
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.profiles import Profile, read_profile, read_profile_file, validated
from mcp_sparring_mock.revisions import LEGACY, MODERN, REVISIONS


class Plan:
    """Making one checks all that can be checked without the client. `fit` does the rest."""

    declaration: Declaration
    #: What would run with no `--only`, `--level` or `--revision`, and what does run.
    usual: list[Case]
    cases: list[Case]

    def __init__(self, settings: Settings) -> None:
        self.settings, self.patience = settings, settings.patience_seconds
        self.catalogue = catalogue = load_catalogue(settings.checks)
        self.options = pairs("--option", settings.option)
        self._given = validated(pairs("--policy", settings.policy), catalogue, "--policy")
        profile, frozen = settings.profile, settings.freeze_policies
        named = profile and not _is_to_be_made(profile, frozen)
        self.profile = read_profile(profile, catalogue) if profile and named else Profile()
        known, written = settings.known_failures, settings.write_known_failures
        self.known = self.known_in(None if _is_to_be_made(known, written) else known)
        # A file that cannot be updated is refused now, and not after the run.
        if written and written != known and os.path.exists(written):
            self.known_in(written)
        if frozen and os.path.exists(frozen):
            read_profile_file(frozen, catalogue)
        for word in set(settings.level) - set(get_args(Level)):
            raise unknown("level", word, get_args(Level))
        for word in set(settings.revision) - {*REVISIONS, "all"}:
            raise unknown("revision", word, [*REVISIONS, "all"])
        #: The ids of the cases that each pattern of `--only` selects.
        self.only = {pattern: self._selected_by(pattern) for pattern in settings.only}

    def known_in(self, file: str | None) -> KnownFailures:
        checks = self.catalogue, load_catalogue()
        return read_known_failures(Path(file), *checks) if file else KnownFailures(*checks)

    def _selected_by(self, pattern: str) -> set[str]:
        if pattern == QUICK:
            return {case.id for name in QUICK_CHECKS for case in self.catalogue.checks[name].cases}
        if check := self.catalogue.checks.get(pattern):
            return {case.id for case in check.cases}
        for test in (matches, covers):
            if found := {case for case in self.catalogue.cases if test(pattern, case)}:
                return found
        raise UsageError(f"--only: {self.catalogue.no_match(pattern)}")

    def fit(self, declared: Declaration) -> None:
        self.declaration = declared
        self._newest = max((revision for revision in declared.revisions if revision < MODERN), default=LEGACY)
        for feature in set(declared.features).union(*declared.features_not_in.values()) - FEATURES.keys():
            raise UsageError(f"The adapter's `hello`: {unknown('feature', feature, FEATURES)}")
        for key, value in self.options.items():
            if key not in declared.options:
                raise unknown(f"option of {declared.name}:", key, declared.options)
            if (values := declared.options[key].values) is not None and value not in values:
                raise unknown(f"value of the option {key}:", value, values)
        own = validated(declared.policies, self.catalogue, "The adapter's `hello`")
        by_case = {
            pattern: value
            for pattern, value in self.profile.cases.items()
            if not any(
                self._is_given(case) and matches(pattern, key) for key, case in self.catalogue.cases.items()
            )
        }
        self.profile = Profile(own | self.profile.policies | self._given, by_case)
        self.usual = [case for case in self.catalogue.cases.values() if self._is_usual(case)]
        if QUICK in self.only:
            self.only[QUICK] = self._one_of_each(QUICK_CHECKS)
        self._patterns_of: dict[str, list[str]] = {}
        for pattern, ids in self.only.items():
            for case_id in ids:
                self._patterns_of.setdefault(case_id, []).append(pattern)
        self.cases = [case for case in self.catalogue.cases.values() if self._is_selected(case)]
        if self.settings.shuffle:
            random.Random(self.settings.shuffle).shuffle(self.cases)

    def lacks(self, case: Case) -> str | None:
        """What the case needs and the client does not declare."""
        has = self.declaration
        declared = {*has.transports, *has.revisions, *has.features_in(case.revision)}
        needed = (case.transport, case.revision, case.extension, *case.check.needs)
        lacking = [word for word in needed if word and word not in declared]
        return f"The client does not declare {', '.join(lacking)}." if lacking else None

    def _one_of_each(self, checks: Sequence[str]) -> set[str]:
        """One case that the client can take, in the revision and over the transport most in use."""
        chosen = set()
        for name in checks:
            cases = [c for c in self.catalogue.checks[name].cases if self._is_usual(c) and not self.lacks(c)]
            cases = [case for case in cases if case.revision in self.settings.revision] or cases
            cases.sort(key=lambda c: (c.revision >= MODERN, c.revision != LEGACY, c.transport != "http"))
            chosen |= {case.id for case in cases[:1]}
        return chosen

    def _is_given(self, case: Case) -> bool:
        return case.check.policy is not None and case.check.policy.name in self._given

    def _is_usual(self, case: Case) -> bool:
        """An older revision gets what its verdict needs, or everything if it is the client's newest."""
        return (
            case.revision in (LEGACY, MODERN, self._newest)
            or case.transport == "sse"
            or case.check.everywhere
            or case.level == "must"
            or not any(each.revision >= LEGACY or each.transport == "sse" for each in case.check.cases)
        )

    def _is_selected(self, case: Case) -> bool:
        settings = self.settings
        only = self._patterns_of.get(case.id, ())
        if (settings.only and not only) or (settings.level and case.level not in settings.level):
            return False
        if settings.revision:
            return "all" in settings.revision or case.revision in settings.revision
        return self._is_usual(case) or any(case.revision in pattern for pattern in only)


def _is_to_be_made(read: str | None, written: str | None) -> bool:
    return bool(
        read and written and not os.path.exists(read) and Path(read).resolve() == Path(written).resolve()
    )
