"""Profiles: named sets of policies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from mcp_sparring.catalogue import Catalogue, matches
from mcp_sparring.catalogue.checks import Case
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.model import Report
from mcp_sparring.suite.toml_files import read_toml


@dataclass(frozen=True)
class Profile:
    policies: dict[str, str] = field(default_factory=dict)
    #: For a client whose trait differs between cases: a pattern of cases to the value declared there.
    cases: dict[str, str] = field(default_factory=dict)

    def declared(self, case: Case) -> dict[str, str]:
        """The policies as they stand in one case."""
        policy = case.check.policy
        own = [value for pattern, value in self.cases.items() if matches(pattern, case.id)]
        return {**self.policies, policy.name: own[0]} if policy and own else self.policies


def validated(policies: Mapping[str, str], catalogue: Catalogue, where: str) -> dict[str, str]:
    try:
        for name, value in policies.items():
            if name not in catalogue.policies:
                raise unknown("policy", name, catalogue.policies)
            catalogue.policies[name].validate(value)
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None
    return dict(policies)


def read_profile(name: str, catalogue: Catalogue) -> Profile:
    """A bundled profile, or a TOML file."""
    if name in catalogue.profiles:
        return Profile(catalogue.profiles[name])
    if not (name.endswith(".toml") or Path(name).is_file()):
        raise UsageError(
            f"{unknown('profile', name, catalogue.profiles)} A profile of your own is a .toml file."
        )
    document = read_toml(Path(name), ["description", "extends", "policies", "cases"]).unwrap()
    base = document.get("extends")
    if base is not None and str(base) not in catalogue.profiles:
        raise UsageError(f"{name}: {unknown('profile in `extends`', str(base), catalogue.profiles)}")
    tables = {key: document.get(key, {}) for key in ("policies", "cases")}
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise UsageError(f'{name}: [{key}] is a table of lines such as nulls = "forwards".')
        tables[key] = {entry.strip(): str(value).strip() for entry, value in table.items()}
    for pattern, value in tables["cases"].items():
        found = {case.check.policy for key, case in catalogue.cases.items() if matches(pattern, key)}
        if not found - {None}:
            raise UsageError(
                f"{name}: {pattern!r} is no policy case."
                if found
                else f"{name}: {catalogue.no_match(pattern)}"
            )
        validated({policy.name: value for policy in found if policy}, catalogue, name)
    inherited = catalogue.profiles[base] if base else {}
    return Profile(inherited | validated(tables["policies"], catalogue, name), tables["cases"])


def frozen_profile_text(report: Report, earlier: Profile) -> str:
    """A profile that declares what the run observed, and keeps from `earlier` what the run did not."""
    observed: dict[str, dict[str, str]] = {}
    for result in sorted(report.results, key=lambda result: result.id):
        if result.policy and result.trait:
            observed.setdefault(result.policy, {})[result.id] = result.trait
    seen = [case for traits in observed.values() for case in traits]
    policies = dict(earlier.policies)
    cases = {
        key: value for key, value in earlier.cases.items() if not any(matches(key, case) for case in seen)
    }
    for policy, traits in sorted(observed.items()):
        values = list(traits.values())
        # In a filtered run, the cases that did not run still rely on the earlier value.
        if not (report.filtered and policy in policies):
            policies[policy] = max(values, key=values.count)
        cases |= {case: value for case, value in traits.items() if value != policies[policy]}
    description = f"The traits of {report.client.label}."
    return tomlkit.dumps(
        {"version": 1, "description": description, "policies": policies} | ({"cases": cases} if cases else {})
    )
