"""No secret of the user's is in what a run writes or prints, or reaches code from a registry."""

import contextlib
import shlex
import sys

import pytest

from mcp_sparring.clients.inheritance import for_installer
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring.environments import launch_of
from mcp_sparring.environments.cache import run_installer
from mcp_sparring.settings import Settings

CASE = "handshake/connects[http-2025-11-25]"
ADAPTER = """
import base64, json, os, sys

key = os.environ["KEY"]
said = " ".join([key, os.environ["MY_API_KEY"], base64.b64encode(key.encode()).decode()])
print(said, "rows=" + os.environ["MAX_TOKENS"], file=sys.stderr, flush=True)
if sys.argv[1:]:
    sys.exit(1)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"result": {}}
    if request["op"] == "hello":
        about = {"name": "loud", "version": "1", "transports": ["http"], "revisions": ["2025-11-25"]}
        answer = {"result": about | {"protocol": request["params"]["protocol"], "options": {"key": {}}}}
    elif request["op"] == "connect":
        print(said, "rows=" + os.environ["MAX_TOKENS"], line, file=sys.stderr, flush=True)
        answer = {"error": {"message": said}}
    print(json.dumps({"id": request["id"]} | answer), flush=True)
"""


@pytest.mark.parametrize("dies", ["", "at-once"])
def test_no_view_and_no_output_has_a_secret(user, dies):
    (user.folder / "loud.py").write_text(ADAPTER)
    user.environment |= {"MY_API_KEY": "hush-inherited", "MAX_TOKENS": "100000"}
    client = ["--client-command", f"env KEY=hush-given {shlex.quote(sys.executable)} loud.py {dies}"]
    ran = user.run(*client, "--option", "key=hush-option", "--only", CASE)
    written = {file.name: file.read_text() for file in (user.folder / "report").iterdir()}
    for name, text in (written | {"output": ran.output}).items():
        assert ("hush" in text, "aHVzaC1naXZlb" in text) == (False, False), name
    assert "rows=100000" in written["report.json"]
    if not dies:
        assert """'env KEY='"$KEY"' """ in ran.report["results"][0]["rerun"]
        assert ran.report["options"] == {"key": "[redacted]"}
    else:
        assert "hush" not in user.command("mcp_sparring", "adapter", "check", *client).output


@pytest.mark.parametrize(
    ("settings", "inherits"),
    [
        (Settings(client="python-sdk"), False),
        (Settings(client="python-sdk", client_env=sys.executable), True),
        (Settings(client="mine:Adapter"), True),
        (Settings(client_command="mine"), True),
    ],
)
def test_only_the_users_own_client_inherits_the_environment(monkeypatch, settings, inherits):
    for name in ("OPENAI_API_KEY", "ANY_NAME", "LC_ALL", "ASKED_FOR"):
        monkeypatch.setenv(name, "C")
    monkeypatch.setenv("MCP_SPARRING_PASS_ENV", "OTHER, ASKED_FOR")
    with contextlib.closing(Workspace()) as workspace:
        given = workspace.environment(downloaded=launch_of(settings, print).downloaded)
    assert given.keys() >= {"PATH", "LC_ALL", "ASKED_FOR", "HOME"}
    assert ("OPENAI_API_KEY" in given, "ANY_NAME" in given) == (inherits, inherits)


def test_an_installer_gets_its_own_settings_and_no_other_key(monkeypatch, tmp_path):
    names = {"GOOGLE_API_KEY", "UV_PUBLISH_TOKEN", "UV_INDEX_URL", "GOPROXY", "NPM_TOKEN", "https_proxy"}
    for name in names:
        monkeypatch.setenv(name, "hush")
    (tmp_path / "npmrc").write_text("//registry.example/:_authToken=${NPM_TOKEN}\n")
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    for program, own in {"uv": "UV_INDEX_URL", "go": "GOPROXY", "npm": "NPM_TOKEN"}.items():
        assert names & for_installer(program).keys() == {own, "https_proxy"}
    assert run_installer(["env"], cwd=tmp_path, failure="").count("hush") == 1
