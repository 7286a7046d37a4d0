"""Declarations: checks, policies, requirements and features. Nothing here runs a client."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

from mcp_sparring.catalogue.checks import Case, Check
from mcp_sparring.catalogue.merged import former_ids
from mcp_sparring.catalogue.patterns import matches as matches
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.errors import UsageError


class Catalogue:
    """Every check and policy that a run knows."""

    def __init__(self, checks: Iterable[Check]) -> None:
        self.checks: dict[str, Check] = {}
        self.policies: dict[str, Policy] = {}
        for check in sorted(checks, key=lambda check: check.id):
            if self.checks.setdefault(check.id, check) is not check:
                raise UsageError(f"Two checks have the id {check.id}. Rename one, or give it a `family`.")
            if check.policy and self.policies.setdefault(check.policy.name, check.policy) is not check.policy:
                raise UsageError(f"Two policies have the name {check.policy.name}.")

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for check in self.checks.values() for case in check.cases}

    @cached_property
    def traffic_rules(self) -> list[Check]:
        return [check for check in self.checks.values() if check.judge]

    @cached_property
    def foundations(self) -> list[Check]:
        """The most basic first."""
        found = (check for check in self.checks.values() if check.foundation)
        return sorted(found, key=lambda check: len(check.needs))

    @cached_property
    def rested_on(self) -> set[str]:
        """The ids of the checks whose failure can block another."""
        named = {name for check in self.checks.values() for name in check.after}
        return named | {check.id for check in self.foundations}

    @cached_property
    def profiles(self) -> dict[str, dict[str, str]]:
        """Each bundled profile, and the values that it declares."""
        profiles: dict[str, dict[str, str]] = {}
        for name, policy in sorted(self.policies.items()):
            for profile, value in policy.profiles.items():
                profiles.setdefault(profile, {})[name] = value
        return profiles

    def beside(self, case: Case, check_ids: Iterable[str]) -> list[Case]:
        """Those checks' cases on this case's transport and revision, as far as they have one."""
        found = (self.cases.get(f"{name}[{case.transport}-{case.revision}]") for name in check_ids)
        return [other for other in found if other and other != case]

    def no_match(self, pattern: str) -> str:
        """Say that a pattern matches nothing, and what may have been meant."""
        choice = [*self.checks, *{f"{check.family}/*" for check in self.checks.values()}]
        nearest = get_close_matches(pattern, self.cases if "[" in pattern else choice, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        return f"{pattern!r} matches no check or case.{hint}"


def covers(pattern: str, case_id: str) -> bool:
    """`matches` for a stored pattern, which may name a check that was merged into this one."""
    return any(matches(pattern, each) for each in (case_id, *former_ids(case_id)))
