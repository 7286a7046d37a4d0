import json
import re
import tomllib

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_sparring.adapter_check.starter import write_starter
from mcp_sparring.clients.agent.file import AgentFile, read_agent_file
from mcp_sparring.clients.agent.templates import WRITERS, fill
from mcp_sparring.environments import bundled, resolve
from mcp_sparring.errors import UsageError
from mcp_sparring_mock.script.reading import read
from mcp_sparring_mock.script.schema import schema_of

SCHEMA = schema_of(AgentFile, "An agent file")
AGENTS = {name: client.agent_file for name, client in bundled().items() if client.is_agent}


@pytest.fixture
def starter(tmp_path):
    return write_starter(tmp_path / "agent.yaml").files[0]


@pytest.mark.parametrize("name", AGENTS)
def test_a_bundled_file_fits_the_schema(name):
    jsonschema.validate(read(AGENTS[name].read_text()).data, SCHEMA)
    declared = read_agent_file(AGENTS[name]).declaration()
    assert (declared.name, set(declared.transports)) == (name, {"stdio", "http"})


def test_features_follow_from_the_placeholders(starter):
    assert {"headers", "timeout", "oauth"} & set(read_agent_file(starter).declaration().features) == {
        "headers"
    }
    assert "stream-timeout" in read_agent_file(AGENTS["fast-agent"]).declaration().features
    assert {"oauth", "timeout", "call-timeout"} <= set(
        read_agent_file(AGENTS["codex"]).declaration().features
    )


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        (
            "{{model_key}}",
            "{{modelkey}}",
            "agent.yaml:6: env: {{modelkey}} is no placeholder. Did you mean '{{model_key}}'?",
        ),
        ("{{model_key}}", "{{url}}", "{{url}} has no value here"),
        ('"{{servers}}"', "{{servers}}", "needs quotes"),
        ('"{{servers}}"', "[]", "so the program gets no server"),
        ("{{model_url}}", "https://example.com", "would call its real model"),
        ('url: "{{url}}", ', "", "servers.http needs {{url}}"),
        (".my-agent/", "../", "must be a path within the scratch HOME"),
        (".my-agent/", "~/.my-agent/", "must be a path within the scratch HOME"),
        ("config.json", "config.ini", "give '.my-agent/config.ini' as text"),
        ("dialect: openai-chat", "dialect: openai_chat", "Did you mean 'openai-chat'?"),
        ("command: [", "comand: [", "unknown key 'comand'. Did you mean 'command'?"),
        ('[my-agent, --prompt, "{{prompt}}"]', "my-agent --prompt go", "expected a list"),
        ("name: my-agent", "name: mine", "'my-agent', which is not on PATH"),
    ],
)
def test_a_mistake_is_named(starter, right, wrong, told):
    starter.write_text(starter.read_text().replace(right, wrong, 1))
    with pytest.raises(UsageError, match=re.escape(told)):
        resolve(str(starter), progress=print)


def test_a_script_beside_the_file_is_found_from_anywhere(starter):
    starter.write_text(starter.read_text().replace("[my-agent, --prompt,", "[sh, ./run.sh,"))
    assert resolve(str(starter), progress=print).agent["command"][1] == str(starter.with_name("run.sh"))


def test_a_lone_placeholder_keeps_its_type_and_an_absent_one_takes_its_key():
    template = {"argv": ["{{command}}", "{{args}}"], "env": "{{env}}", "{{name}}": "{{port}}/x", "none": None}
    values = {"command": "a", "args": ["b", "c"], "env": None, "name": "main", "port": 1}
    assert fill(template, values) == {"argv": ["a", "b", "c"], "main": "1/x", "none": None}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(min_size=1), st.text() | st.just("{{url}}"), min_size=1))
def test_any_value_arrives_in_a_file_as_it_is(env):
    content = fill({"server": {"env": "{{env}}"}}, {"env": env})
    assert json.loads(WRITERS[".json"](content)) == {"server": {"env": env}}
    assert tomllib.loads(WRITERS[".toml"](content)) == {"server": {"env": env}}
