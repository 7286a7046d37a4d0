"""The TypeScript SDK in Chromium, on a page of another origin than the mock's."""

import shutil
import subprocess
from pathlib import Path

import pytest

from mcp_sparring_mock import Mock
from mcp_sparring_mock.oauth.browser import log_in
from mock.installs import from_npm, needs_npm
from report.browser import chromium

pytestmark = [
    pytest.mark.slow,
    needs_npm,
    pytest.mark.skipif(
        not (shutil.which("chromium") or shutil.which("google-chrome")), reason="needs Chromium"
    ),
]
TOOLS = [{"name": "t", "result": "heard"}]


@pytest.fixture(scope="module")
def page():
    folder = from_npm("browser-client", "@modelcontextprotocol/client@2.6.0", "esbuild@0.28.2")
    source = Path(__file__).with_name("page.mjs").read_text()
    bundling = [folder / "node_modules/.bin/esbuild", "--bundle", "--platform=browser"]
    bundle = subprocess.run(bundling, input=source, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    html = [{"status": 200}, {"raw": "<!doctype html>"}, {"headers": {"content-type": "text/html"}}]
    with Mock() as mock, chromium() as browser:
        page = browser.new_page()
        page.goto(mock.http(http={"host": "localhost"}, rules=[{"do": html}]).origin)
        page.expose_function("logIn", log_in)
        page.add_script_tag(content=bundle.stdout)
        yield page


def call(page, server, negotiation="legacy"):
    given = {"url": server.url, "transport": server.transport, "negotiation": negotiation}
    return page.evaluate("given => call(given)", given)


@pytest.mark.parametrize("auth", [None, {"oauth": True}], ids=["open", "oauth"])
@pytest.mark.parametrize(
    ("transport", "negotiation"), [("http", "legacy"), ("http", "auto"), ("sse", "legacy")]
)
def test_a_page_uses_the_mock_and_logs_in(page, mock, transport, negotiation, auth):
    server = mock.serve(transport, tools=TOOLS, auth=auth)
    assert call(page, server, negotiation) == "heard"
    assert server.journal.calls()[0].revision == ("2026-07-28" if negotiation == "auto" else "2025-11-25")
    assert server.journal.exchanges(endpoint="preflight")
    assert len(server.journal.exchanges(endpoint="token")) == bool(auth)
    server.journal.assert_no_breaches()


@pytest.mark.parametrize(
    ("cors", "says"),
    [
        (False, "Failed to fetch"),
        ({"expose": []}, "Mcp-Session-Id is missing"),
        ({"headers": ["content-type"]}, "Failed to fetch"),
        ({"origin": "http://localhost:1"}, "Failed to fetch"),
    ],
    ids=str,
)
def test_a_wrong_set_up_stops_it(page, mock, cors, says):
    server = mock.http(tools=TOOLS, http={"cors": cors})
    assert says in call(page, server)
    assert not server.journal.events("call")


def test_a_real_server_is_reached_only_when_that_is_asked_for(page, mock):
    real = mock.http(tools=TOOLS)
    assert "Failed to fetch" in call(page, mock.http(upstream=real.url))
    assert not real.journal.exchanges()
    assert call(page, mock.http(upstream=real.url, http={"cors": True})) == "heard"
