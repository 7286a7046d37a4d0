import subprocess

import pytest

from benchmarks.official import confined_node
from benchmarks.official.scenarios import scenarios
from mcp_sparring.suite.loading import load_catalogue


def test_every_scenario_maps_to_checks_that_run_in_its_revision():
    checks = load_catalogue().checks
    assert len({scenario.name for scenario in scenarios()}) == 48
    for scenario in scenarios():
        revisions = [{case.revision for case in checks[name].cases} for name in scenario.checks]
        assert scenario.revision in set.intersection(*revisions), scenario.name


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["0", "0, '0.0.0.0'", "0, '::'", "{port: 0}", ""])
def test_the_confined_node_listens_on_loopback_only(arguments):
    server = f"require('node:http').createServer().listen({arguments})"
    toy = f"const s = {server}.on('listening', () => {{ console.log(s.address().address); s.close(); }})"
    assert subprocess.check_output([*confined_node(), "--eval", toy], text=True) == "127.0.0.1\n"


def test_the_benchmark_names_real_checks():
    from benchmarks.suite import _FIRST_CHECKS
    from mcp_sparring.suite.loading import load_catalogue

    assert set(_FIRST_CHECKS) <= load_catalogue().checks.keys()
