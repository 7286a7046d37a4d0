"""An extension costs a client without it nothing, and has no bearing on a revision."""

import re
from pathlib import Path

import pytest

from mcp_sparring.catalogue.extensions import EXTENSIONS
from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.catalogue.requirements import requirements
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring_mock import Mock
from mcp_sparring_mock.script import parse_script
from reference.running import running

PAGE = (Path(__file__).parents[2] / "docs" / "extensions.md").read_text()
CASES = load_catalogue().cases


@pytest.mark.parametrize("name", EXTENSIONS)
def test_an_extension_is_a_feature_with_a_must_and_a_row_in_the_manual(name):
    assert name in FEATURES
    assert any((case.extension, case.level) == (name, "must") for case in CASES.values())
    [row] = re.findall(rf"^\| `{name}` \|.*\*` \|$", PAGE, re.MULTILINE)
    assert EXTENSIONS[name].version.split()[-1] in row
    assert ("experimental" in row) == (EXTENSIONS[name].status == "experimental")


def test_the_clause_of_an_extension_counts_for_no_other_verdict():
    for case in CASES.values():
        assert {row.extension for row in case.check.binding(case.revision)} <= {None, case.extension}, case.id
    assert {row.extension for row in requirements().values()} == {None, *EXTENSIONS}


def test_the_scripts_of_the_manual_can_be_served():
    scripts = [parse_script(text) for text in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)]
    with Mock() as mock:
        assert len([mock.http(script) for script in scripts]) == 3


def test_a_fault_in_an_extension_breaks_no_rule_of_the_core_and_an_undeclared_one_is_not_tried():
    with running(option=["defect=resource-with-fragment"]) as runner:
        core = runner.run(CASES["oauth/logs-in-with-client-credentials[http-2025-11-25]"])
        assert [breach.check for breach in core.broken] == ["oauth/resource-is-the-server"]
        own = runner.run(CASES["oauth/jwt-request-is-well-formed[http-2025-11-25]"])
        assert (own.result.outcome, own.result.extension, own.broken) == ("failed", "oauth-jwt", [])

        runner.forget()
        features = runner.plan.declaration.features
        features[:] = set(features) - EXTENSIONS.keys()
        results = [runner.run(case).result for case in CASES.values() if case.extension]
        assert {(result.outcome, result.exempt, result.seconds) for result in results} == {
            ("unsupported", True, 0)
        }
