"""Profiles: named sets of policies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from mcp_sparring.catalogue import Catalogue, matches
from mcp_sparring.catalogue.checks import Case
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring.report.model import Report
from mcp_sparring.report.text import printable
from mcp_sparring.suite.toml_files import read_text, read_toml


@dataclass(frozen=True)
class Profile:
    policies: dict[str, str] = field(default_factory=dict)
    #: For a client whose trait differs between cases: a pattern of cases to the value declared there.
    cases: dict[str, str] = field(default_factory=dict)

    def declared(self, case: Case) -> dict[str, str]:
        """The policies as they stand in one case."""
        policy = case.check.policy
        own = self.for_case(case.id)
        return {**self.policies, policy.name: own} if policy and own else self.policies

    def for_case(self, case_id: str) -> str | None:
        """The value under the case's own id, or else under the first pattern that matches."""
        patterns = (value for pattern, value in self.cases.items() if matches(pattern, case_id))
        return self.cases.get(case_id) or next(patterns, None)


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
    if not read_text(Path(name)).strip():
        raise UsageError(
            f"{name} is empty, so no trait would be checked. --freeze-policies writes a profile."
        )
    return read_profile_file(name, catalogue)


def read_profile_file(name: str, catalogue: Catalogue) -> Profile:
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


def frozen_profile_text(text: str | None, earlier: Profile, report: Report) -> str:
    """The profile `earlier`, whose file holds `text`, changed only where the run observed something else."""
    new_file = {"version": 1, "description": printable(f"The traits of {report.client.label}.")}
    document = tomlkit.parse(tomlkit.dumps(new_file) if text is None else text)
    observed: dict[str, dict[str, str]] = {}
    for result in sorted(report.results, key=lambda result: result.id):
        if result.policy and result.trait:
            observed.setdefault(result.policy, {})[result.id] = result.trait
    for policy, traits in sorted(observed.items()):
        general = earlier.policies.get(policy)
        values = [trait for case, trait in traits.items() if earlier.for_case(case) is None]
        # In a filtered run, the cases that did not run still rely on the earlier value.
        if values and general not in values and not (general and report.filtered):
            general = max(values, key=values.count)
            _set(document, "policies", policy, general)
        for case, trait in traits.items():
            if trait != (earlier.for_case(case) or general):
                _set(document, "cases", case, trait)
    return tomlkit.dumps(document)


def _set(document: Any, name: str, key: str, value: str) -> None:
    table = document.setdefault(name, tomlkit.table())
    table[next((own for own in table if own.strip() == key), key)] = value
