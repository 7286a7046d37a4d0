"""The pages that list the checks, fixtures, policies and adapter features."""

from collections.abc import Iterable, Iterator

from mcp_sparring.catalogue import Catalogue
from mcp_sparring.catalogue.checks import Check
from mcp_sparring.catalogue.features import BASICS, DUTIES, FEATURES
from mcp_sparring.catalogue.policies import FALLBACK_VALUES, Policy
from mcp_sparring.report.gfm import code, table
from mcp_sparring_mock.script import fixture_names, load_script
from tools.docs.markup import check_links, contents, page, prose, spans


def checks_page(catalogue: Catalogue) -> str:
    checks = catalogue.checks
    return page(
        "Checks",
        f"There are {len(checks):,} checks. Each runs as one case for a transport and a revision. A traffic "
        "rule also judges the journal of every other case. `mcp-sparring run --only ID` runs one check, and "
        "`*` in the id matches anything.",
        *_by_family(
            ["Check", "Level", "What happens", "Basis", "Runs on"],
            {name: _check_row(check) for name, check in checks.items()},
        ),
    )


def _check_row(check: Check) -> list[str]:
    revisions = sorted({case.revision for case in check.cases})
    transports = dict.fromkeys(case.transport for case in check.cases)
    where = f"{', '.join(transports)}; {' to '.join(dict.fromkeys([revisions[0], revisions[-1]]))}"
    level = ", ".join(dict.fromkeys(map(check.level, reversed(revisions))))
    return [
        code(check.id),
        f"{level} (traffic rule)" if check.judge else level,
        prose(check.description),
        _basis(check),
        f"{where}; needs {spans(check.features)}" if check.features else where,
    ]


def _basis(check: Check) -> str:
    if check.policy:
        return _policy_link(check.policy.name)
    by_age = sorted(case.revision for case in check.cases)
    newest = {each.id: each.url(revision) for revision in by_age for each in check.binding(revision)}
    return ", ".join(f"[{name}]({url})" for name, url in newest.items()) or prose(check.safety or "")


def fixtures_page() -> str:
    rows = {name: [code(name), prose(load_script(name).description)] for name in fixture_names()}
    return page(
        "Fixtures",
        f"There are {len(rows):,} ready-made [scripts](scripting.md), one for each edge case. "
        "`mcp-sparring serve NAME --http` or `--stdio` plays one, and `mcp-sparring list fixtures NAME` "
        "prints it, for you to copy and edit.",
        *_by_family(["Fixture", "The server"], rows),
    )


def _by_family(head: list[str], rows: dict[str, list[str]]) -> Iterator[str]:
    families: dict[str, list[list[str]]] = {}
    for name, row in sorted(rows.items()):
        families.setdefault(name.partition("/")[0], []).append(row)
    yield contents(families)
    for family, members in families.items():
        yield f"## {family}"
        yield table(head, members)


def policies_page(catalogue: Catalogue) -> str:
    policies, profiles = dict(sorted(catalogue.policies.items())), sorted(catalogue.profiles)
    overview = (
        [_policy_link(name), *(_declared(policy, profile) for profile in profiles)]
        for name, policy in policies.items()
    )
    return page(
        "Policies",
        "A policy is a choice on which good clients differ. Its checks observe a value, the client's trait. "
        "They pass or fail only where a value is declared: by the adapter, by `--policy NAME=VALUE`, or by "
        "`--profile NAME`, which declares a column of this table.",
        table(["Policy", *profiles], overview),
        "Any policy may also be observed to have these values:",
        table(["Value", "Meaning"], ([code(value), text] for value, text in FALLBACK_VALUES.items())),
        *_unsafe_profiles(policies.values()),
        *(block for policy in policies.values() for block in _policy_section(policy, catalogue)),
    )


def _policy_link(name: str) -> str:
    return f"[{name}](policies.md#{name})"


def _declared(policy: Policy, profile: str) -> str:
    value = policy.profiles.get(profile, "")
    return f"{code(value)} (unsafe)" if value in policy.unsafe else code(value)


def _unsafe_profiles(policies: Iterable[Policy]) -> Iterator[str]:
    rows = sorted(
        [profile, code(f"{policy.name}={value}"), check_links([policy.unsafe[value]])]
        for policy in policies
        for profile, value in policy.profiles.items()
        if value in policy.unsafe
    )
    if rows:
        yield "## Where a profile implies a safety failure"
        yield "Declaring a value excuses no `safety` failure: a client that has it fails the check."
        yield table(["Profile", "Declares", "Fails"], rows)


def _policy_section(policy: Policy, catalogue: Catalogue) -> Iterator[str]:
    def row(value: str) -> list[str]:
        unsafe = f" It fails {check_links([policy.unsafe[value]])}." if value in policy.unsafe else ""
        profiles = sorted(profile for profile, declared in policy.profiles.items() if declared == value)
        return [code(value), prose(policy.meaning(value)) + unsafe, ", ".join(profiles)]

    yield f"## {policy.name}"
    yield prose(policy.about)
    values = dict.fromkeys([*policy.values, *policy.profiles.values(), *policy.unsafe])
    yield table(["Value", "Meaning", "Profiles"], map(row, values))
    yield f"Any value that matches `{policy.pattern}` is valid too." if policy.pattern else ""
    checks = [name for name, check in catalogue.checks.items() if check.policy is policy]
    yield f"Checks: {check_links(checks)}."


def features_page(catalogue: Catalogue) -> str:
    rows = (
        [code(name), prose(meaning), str(sum(name in check.features for check in catalogue.checks.values()))]
        for name, meaning in FEATURES.items()
    )
    return page(
        "Adapter features",
        "An adapter declares in `hello` which of these its client has. A case that needs another is "
        "`unsupported`. The [adapter protocol](adapter-protocol.md) has the operations and settings.",
        table(["Feature", "What it promises", "Checks that need it"], rows),
        "## What a client may lack",
        "Every client is taken to be able to do these, unless `hello` lists them under `lacks`.",
        table(["Name", "The client cannot"], ([code(name), text] for name, text in BASICS.items())),
        "## What a client may leave to its caller",
        "`duties` in `hello` gives, for each of these, the signal that tells the caller to act.",
        table(["Duty", "What the suite does"], ([code(name), text] for name, text in DUTIES.items())),
    )
