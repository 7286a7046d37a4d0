"""Scripts as people save them, and scripts with mistakes."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from mcp_sparring_mock import Script, ScriptError, dump_script, load_script
from mcp_sparring_mock.script import as_script, fixture_names, parse_script
from mcp_sparring_mock.script.loading import FIXTURES
from mcp_sparring_mock.script.reading import LARGEST, LARGEST_YAML, read
from mcp_sparring_mock.script.schema import script_schema

CLEAN = """\
revisions: ["2025-11-25"]
tools:
  - name: search
    description: |
      Finds 😀
      things.
rules:
  - when: {method: tools/call, nth: 2}
    do: [{truncate: 20}, {exit: 1}]
"""
DATA = read(CLEAN).data
TOOLS = [{"name": "a", "inputSchema": {"type": "object"}, "_meta": {"k": 1}}]
SHORTHANDS = """\
revisions: 2025-11-25
server_info: {name: x, version: 1.10}
tools: [a, 123, {name: b, input_schema: null}]
prompts: [{name: p, arguments: [topic]}]
resources: 3
auth: {oauth: {scopes: read write}, issuer: true}
rules:
  - {when: ping, do: silence}
  - when: {method: "*/list", nth: 1}
    do: [twice, {error: 5, pad: 1MB}, {raw: [a, {hex: ff}]}, {redirect: /x, drip: 2}, {oauth: expire_tokens}]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        Path("s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_script("s.yaml")

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "# mine\n---\n" + CLEAN.replace("rules:", "\nrules:  # odd") + "...\n",
        CLEAN + "http:\n#  tls: true\n---\n",
        CLEAN.replace('["2025-11-25"]', "2025-11-25"),
        CLEAN.replace("{method: tools/call, nth: 2}", "{<<: &call {method: tools/call, nth: 1}, nth: 2}"),
        CLEAN + "#" * 200_000,
        json.dumps(DATA),
        "\ufeff" + json.dumps({"$schema": "x", **DATA}, indent="\t").replace("\n", "\r\n"),
        "# a comment\n" + json.dumps(DATA)[:-1] + ",}",
    ],
    ids=range(10),
)
def test_the_way_a_file_is_saved_does_not_matter(load, text):
    assert load(text) == Script(**DATA)


@pytest.mark.parametrize(
    "name", ["on", "no", "123", "1.10", "007", "1e3", "0x1F", "2025-11-25", "12:30", ".inf"]
)
def test_a_name_stays_as_it_was_written(load, name):
    rule = f"- when:\n    params:\n      name: {name}\n  do: silence"
    script = load(f"tools:\n- {name}\n- name: {name}\n  result: {name}\nrules:\n{rule}")
    first, second = script.tools
    assert first.name == second.name == second.result == script.rules[0].when.params["name"] == name


def test_a_number_in_a_schema_stays_a_number(load):
    tool = load("tools: [{name: a, inputSchema: {maximum: 1.10, default: 1_000, 404: on}}]").tools[0]
    assert json.dumps(tool.input_schema) == '{"maximum": 1.1, "default": 1000, "404": "on"}'


@pytest.mark.parametrize(
    "pasted",
    [
        {"tools": TOOLS},
        {"tools": TOOLS, "nextCursor": None, "resultType": "complete", "ttlMs": 0, "_meta": {}},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a", "inputSchema": {}, "vendor": 1}]}},
    ],
)
def test_a_pasted_list_is_served_as_it_was(load, pasted):
    assert [tool.listed() for tool in load(json.dumps(pasted)).tools] == pasted.get("result", pasted)["tools"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MISTAKES = [
    ("tools: [a]\npagesize: 1", "s.yaml:2: pagesize: unknown key 'pagesize'. Did you mean 'page_size'?"),
    ("tools:\n- a\n- nmae: b", "s.yaml:3: tools[1].nmae: unknown key 'nmae'. Did you mean 'name'?"),
    ("servers:\n  tools:\n    http:\n      tsl: true", "s.yaml:4: servers.tools.http.tsl: unknown key"),
    ('{\n\t"tools": [],\n\t"rule": []\n}', "s.yaml:3: rule: unknown key 'rule'. Did you mean 'rules'?"),
    (
        "rules:\n- when: tool/call\n  do: exit",
        "s.yaml:2: rules[0].when: a client sends no method 'tool/call'",
    ),
    (
        "rules:\n- do:\n  - {pad: 1, twice: true}\n  - trunkate: 1",
        "s.yaml:4: rules[0].do[1].trunkate: unknown action 'trunkate'. Did you mean 'truncate'?",
    ),
    (
        "rules:\n- do: [silense]",
        "s.yaml:2: rules[0].do[0]: unknown action 'silense'. Did you mean 'silence'?",
    ),
    ("rules:\n- do: delay", "s.yaml:2: rules[0].do: `delay` needs a value"),
    ("rules:\n- when: ping", "s.yaml:2: rules[0]: `do` is missing"),
    ("rules:\n- do: {oauth: {swap_isuer: b}}", "Did you mean 'swap_issuer'?"),
    ('rules:\n- do: {headers: {a: "b\\r\\nc: d"}}', "cannot stand in an HTTP header"),
    ("revisions: [2025-11-26]", "and got '2025-11-26'. Did you mean '2025-11-25'?"),
    ("\npage_size: many", "s.yaml:2: page_size: expected a valid integer"),
    (
        "tools:\n- name: true",
        "s.yaml:2: tools[0].name: expected text, and got True. If that is text, put it in",
    ),
    ("tools: search", "s.yaml:1: tools: expected a list, and got 'search'"),
    ("tools: 99999999", "may have 1,000,000 tools"),
    ("auth: {oauth: {issuers: b}}", "s.yaml:1: auth: `issuers` names 'b'"),
    ("rules:\n- do: {redirect: '{{mock.uri}}'}", "s.yaml:2: rules[0].do.redirect: unknown placeholder"),
    ("servers: {b: {}}\ninstructions: see {{mock.c.url}}", "Did you mean '{{mock.b.url}}'?"),
    ("rules:\n- do:\n    redirect: {{mock.url}}", "s.yaml:3: a key must be text"),
    ("rules:\n- when: */list", "s.yaml:2: no anchor is named '/list'. Text that begins with"),
    ("tools: [a]\nrules: []\ntools: [b]", "s.yaml:3: the key 'tools' is already on line 1"),
    ('{"tools": [],\n"tools": []}', "s.yaml:2: the key 'tools' is already on line 1"),
    ("```yaml\ntools: [a]\n```", "Markdown's code fence"),
    ("page_size:\xa01\ntools: [a]", "Replace the no-break spaces"),
    ('// mine\n{\n"tools": []}', "JSON has no comments"),
    ('{"page_size": NaN}', "NaN is not JSON"),
    ("tools:\n\t- a", "Indent with plain spaces"),
    ("tools: [a\nrules: []", "s.yaml:2: not valid YAML"),
    ('{"tools": [\n"a"', "s.yaml:2: not valid JSON"),
    ('{\n// mine\n"tools": []}', "s.yaml:2: not valid JSON at column 1: JSON has no comments"),
    ("tools: [a]\n---\ntools: [b]", "s.yaml:3: a second document"),
    ("tools: !!python/object/apply:print [ran]", "s.yaml:1: a script holds data only"),
    ("# nothing", "s.yaml: the file is empty"),
    ('[{"name": "a"}]', "the file holds a list"),
    ('{"tools": [],\n"nextCursor": "2"}', "s.yaml:2: nextCursor: this is one page of a longer list"),
    ('{"jsonrpc": "2.0", "id": 1, "error": {}}', "this message is no list result"),
    ("tools:\n- é".encode("cp1252"), "s.yaml:2: this is not UTF-8"),
    ("tools: [a]".encode("utf-16"), "s.yaml:1: this is not UTF-8"),
    ("tools: [a]".encode("utf-16-le"), "Save the file as UTF-8"),
    ("tools: " + "[" * 300, "nests deeper than 200 levels"),
    ("[" * 100_000, "nests deeper than 200 levels"),
    ('{"tools": ' + "[" * 300 + "]" * 300 + "}", "nests deeper than 200 levels"),
    ("tools: &a [*a]", "no anchor is named 'a'"),
    (BOMB, "its aliases expand to more than 32 MiB"),
    (b"#" * (LARGEST_YAML + 1), "YAML may have 4 MiB"),
]


@pytest.mark.parametrize(("text", "says"), MISTAKES, ids=[says[-40:] for _, says in MISTAKES])
def test_a_mistake_is_named(load, text, says):
    with pytest.raises(ScriptError) as refusal:
        load(text)
    assert says in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_what_is_no_script_file(load, tmp_path):
    with pytest.raises(ScriptError, match="may have 32 MiB"):
        load(bytes(LARGEST + 1))
    with pytest.raises(ScriptError, match="Is a directory"):
        load_script(tmp_path)
    with pytest.raises(ScriptError, match="Did you mean 'pagination/three-pages'"):
        load_script("pagination/tree-pages")


def test_other_text_in_braces_is_left_alone(load):
    assert load("prompts: [{name: p, result: 'Hi {{name}}, {{request.body}}'}]").prompts[0].result


def test_mistakes_in_python_are_named_too(mock):
    with pytest.raises(
        ScriptError, match=r"^page_sise: unknown key 'page_sise'. Did you mean 'page_size'\?$"
    ):
        mock.http(page_sise=1)
    with pytest.raises(ScriptError, match="Did you mean 'nth'"):
        mock.http().on("ping", nht=1, do="exit")
    with pytest.raises(ScriptError, match="Did you mean 'notify'"):
        mock.http().do({"notfy": "x"})
    with pytest.raises(ScriptError, match="A script is a mapping"):
        mock.http(["a"])


def test_a_keyword_replaces_a_field_in_either_spelling():
    assert (
        as_script(Script(ttl_ms=1), {"ttlMs": 2}).ttl_ms == as_script({"ttlMs": 1}, {"ttl_ms": 2}).ttl_ms == 2
    )


def test_a_handler_cannot_be_saved():
    with pytest.raises(ScriptError, match="A file cannot hold <built-in function print>"):
        dump_script(Script(tools=[{"name": "a", "handler": print}]))


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs" / "schemas" / "script.schema.json"
    advice = f"Run: python -m mcp_sparring_mock.script.schema > {published}"
    assert json.loads(published.read_text()) == script_schema(), advice


def test_every_fixture_and_shorthand_fits_the_schema_and_survives_saving():
    validator = Draft202012Validator(script_schema())
    texts = {name: (FIXTURES / f"{name}.yaml").read_text() for name in fixture_names()}
    for name, text in {"shorthands": SHORTHANDS, **texts}.items():
        assert [error.message for error in validator.iter_errors(read(text).data)] == [], name
        script = parse_script(text, name)
        if all(len(offers or ()) < 1000 for offers in (script.tools, script.prompts, script.resources)):
            assert parse_script(dump_script(script, "json")) == script, name


@pytest.mark.parametrize("wrong", [{"tool": []}, {"tools": [{}]}, {"rules": [{"do": ["delay"]}]}])
def test_the_schema_refuses_mistakes(wrong):
    assert not Draft202012Validator(script_schema()).is_valid(wrong)


@pytest.mark.slow
def test_a_fixture_loads_by_name_as_it_does_as_a_file():
    assert not [
        name for name in fixture_names() if as_script(name, {}) != as_script(FIXTURES / f"{name}.yaml", {})
    ]


@pytest.mark.parametrize(
    "value", ["{url: http://localhost:80/?a=b}", "[why?, a:b]", '"\\ud83d\\ude00"', "[&a.b 1, *a.b]"]
)
def test_yaml_reads_the_same_once_its_file_has_grown_large(value):
    small = f"key: {value}\n"
    assert read(small + "# filler\n" * 12_000).data == read(small).data
