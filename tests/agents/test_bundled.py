"""The released agents, each installed and then run with loopback as its only network."""

import pytest

from mcp_sparring.settings import Settings
from tools.runs import run_suite, whole

pytestmark = pytest.mark.slow

PAGES, STRUCTURED = "pagination/reads-every-page", "results/keeps-lone-structured-content"
CLASH, MARKED = "naming/keeps-apart-names-alike", "model/tool-error-is-marked"
RENEWS, KEY = "http/expired-session-is-replaced", "model/key-stays-with-the-client"
#: For each release, checks that it fails and checks that it passes.
EXPECTED = {
    "codex@0.177.3": ([MARKED], [PAGES, "pagination/assumes-*", KEY, "oauth/logs-in"]),
    "gemini-cli@0.72.0": ([PAGES, STRUCTURED, f"{CLASH}-at-both-ends", RENEWS], [MARKED, KEY]),
    "qwen-code@0.24.4": ([KEY, "lifecycle/kills-a-stubborn-server"], [PAGES, MARKED]),
    "opencode@1.19.5": (
        [f"{CLASH}-once-sanitised", "model/api-takes-names-with-128-*"],
        [PAGES, "oauth/logs-in"],
    ),
    "fast-agent@0.10.48": (
        [PAGES, f"{CLASH}-after-a-cut", MARKED],
        [STRUCTURED],
    ),
    "tiny-agents@2.8.0": ([STRUCTURED, "model/run-outlives-a-status-500"], [PAGES]),
}


@pytest.mark.parametrize("client", EXPECTED)
def test_its_faults_are_found_and_no_others(client):
    for checks, outcome in zip(EXPECTED[client], ("failed", "passed"), strict=True):
        results = whole(run_suite(Settings(client=client, only=checks))).results
        judged = {result.id: result.outcome for result in results if result.outcome != "unsupported"}
        assert set(judged.values()) == {outcome}, judged
        assert len({case.partition("[")[0] for case in judged}) >= len(checks)
