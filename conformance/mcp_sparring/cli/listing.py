"""`mcp-sparring list`."""

import json
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from mcp_sparring.cli.flags import with_flags
from mcp_sparring.errors import UsageError, unknown

Row = dict[str, Any]


@with_flags("checks")
def listing(
    what: Annotated[str, typer.Argument(help="checks, fixtures, policies or clients.")] = "checks",
    name: Annotated[str, typer.Argument(help="A pattern. One fixture's name prints that fixture.")] = "*",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **flags: Any,
) -> None:
    """List the checks, fixtures, policies or bundled clients."""
    from mcp_sparring.catalogue import matches

    if what not in _KINDS:
        raise unknown("list", what, _KINDS)
    rows = {next(iter(row.values())): row for row in _KINDS[what](flags["checks"] or [], name)}
    rows = {key: row for key, row in rows.items() if matches(name, key)}
    if not rows:
        raise UsageError(f"None of the {what} matches {name!r}. `mcp-sparring list {what}` shows them all.")
    if as_json:
        print(json.dumps(list(rows.values()), indent=1))
    elif what == "fixtures" and name in rows:
        from mcp_sparring_mock.script.loading import FIXTURES

        print((FIXTURES / f"{name}.yaml").read_text(encoding="utf-8"), end="")
    else:
        for key, row in rows.items():
            aside = row.get("level") or row.get("release") or ", ".join(row.get("values", ()))
            print(f"{key}  ({aside})" if aside else key, row["description"], sep="\n    ")
        if (what, name) == ("checks", "*"):
            print("\nSee also: mcp-sparring list fixtures | policies | clients")


def _checks(own: list[str], _: str) -> Iterator[Row]:
    from mcp_sparring.suite.loading import load_catalogue

    for check in load_catalogue(own).checks.values():
        yield {
            "check": check.id,
            "level": max(check.cases, key=lambda case: case.revision).level,
            "requirements": [requirement.id for requirement in check.spec],
            "description": check.description,
            "policy": check.policy.name if check.policy else None,
            "needs": check.features,
            "traffic_rule": check.judge is not None,
            "cases": [case.id for case in check.cases],
        }


def _fixtures(_: list[str], pattern: str) -> Iterator[Row]:
    from mcp_sparring.catalogue import matches
    from mcp_sparring_mock.script import fixture_names, load_script

    for name in fixture_names():
        if matches(pattern, name):
            yield {"fixture": name, "description": " ".join(load_script(name).description.split())}


def _policies(own: list[str], _: str) -> Iterator[Row]:
    from mcp_sparring.suite.loading import load_catalogue

    for name, policy in sorted(load_catalogue(own).policies.items()):
        yield {
            "policy": name,
            "description": policy.about,
            "values": policy.values,
            "profiles": policy.profiles,
        }


def _clients(*_: object) -> Iterator[Row]:
    from mcp_sparring.environments import bundled

    for name, client in sorted(bundled().items()):
        yield {"client": name, "description": client.description, "release": client.release}


_KINDS: dict[str, Callable[[list[str], str], Iterator[Row]]] = {
    "checks": _checks,
    "fixtures": _fixtures,
    "policies": _policies,
    "clients": _clients,
}
