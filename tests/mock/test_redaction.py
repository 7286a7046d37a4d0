"""Secrets go, in every spelling, and ordinary values stay."""

import base64
import html
import json
import shlex
import subprocess
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_sparring_mock.redaction import REDACTED, Secrets

KEY = "Zq7hush41x"
SPELLINGS = [
    str,
    repr,
    ascii,
    quote,
    quote_plus,
    html.escape,
    shlex.quote,
    json.dumps,
    lambda text: repr(text.encode()),
    lambda text: text.encode().hex(),
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: quote(json.dumps(text)),
    lambda text: json.dumps(json.dumps(text)),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
]
signs = st.text(st.sampled_from("ab01 /+=&%\\\"'<\n\té😀$") | st.characters(codec="utf-8"), max_size=8)
values = st.builds("Zq7{}hush{}41x".format, signs, signs)
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@seeded
@given(values, st.sampled_from(["", "rows=100000 ", "é/"]))
def test_no_spelling_of_a_secret_is_left_and_all_around_it_is(value, around):
    secrets = Secrets({"API_KEY": value, "MAX_TOKENS": "100000"})
    for spell in SPELLINGS:
        cleaned = secrets.text(f"{around}{spell(value)}{around}")
        assert (cleaned.startswith(around), cleaned.endswith(around)) == (True, True)
        left = cleaned.removeprefix(around).removesuffix(around)
        assert left.strip("b'\"\\%2") == REDACTED
        assert secrets.text(cleaned) == cleaned


@seeded
@given(values, st.binary(max_size=7), st.binary(max_size=7))
def test_it_is_found_at_any_place_in_base64(value, before, after):
    secrets, data = Secrets({"API_KEY": value}), before + value.encode() + after
    for text in (base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode().rstrip("=")):
        head, tail = secrets.text(text).split(REDACTED)
        assert len(head + tail.rstrip("=")) <= (len(before) + len(after)) * 4 / 3 + 3
        assert REDACTED in secrets.text(quote(text, safe=""))


@pytest.mark.parametrize(
    "words",
    [
        f"env KEY={KEY} prog",
        f"env X_PWD={KEY} prog",
        f"env PGPASSWORD={KEY} prog",
        f"prog --apiKey {KEY}",
        f"prog --env=API_TOKEN={KEY}",
        f"prog --header 'Authorization: Bearer {KEY}'",
        f"prog -H 'Authorization: Basic {base64.b64encode(f'ada:{KEY}'.encode()).decode()}'",
        f"prog -u ada:{KEY}",
        f"sh -c 'prog --token {KEY}'",
        f"prog 'Server=db;User Id=ada;Password={KEY};'",
        f"prog 'Server=db; Pwd = {KEY}'",
        f"""prog '{{"apiKey": "{KEY}"}}'""",
        f"prog https://{KEY}@host/mcp",
        f"prog https://{KEY}:x-oauth-basic@host/mcp",
        f"prog postgres://ada:{KEY}@host/db",
        f"prog https://host/s/{KEY}/mcp",
        f"prog https://host/mcp?code={KEY}",
        f"prog --url=https://host/mcp?a=1&api_key=%5A{KEY[1:]}",
    ],
)
def test_a_commands_secret_is_learnt(words):
    secrets = Secrets()
    secrets.learn_command(shlex.split(words))
    assert secrets.text(f"It said {KEY}.") == f"It said {REDACTED}."
    assert KEY[1:] not in secrets.command(shlex.split(words))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_TOKENS", "100000"),
        ("TOKEN_LIMIT", "200000"),
        ("TOKEN_URL", "https://example.com/oauth2/token"),
        ("TOKENIZERS_PARALLELISM", "sometimes"),
        ("AUTH_ENABLED", "false"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("KEYBOARD", "dvorak"),
        ("SORT_KEY", "created"),
        ("PWD", "/somewhere/else"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
        ("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567"),
        ("CI_PROJECT_URL", "https://gitlab.example/MyOrganisation/my-project-2024?tab=readme"),
        ("DATABASE", "postgres://postgres@localhost/orders"),
        ("API_KEY", f"sparring-access-{'0a' * 12}"),
    ],
)
def test_an_ordinary_value_stays(name, value):
    assert Secrets({name: value}).text(f"rows={value}") == f"rows={value}"


def test_ordinary_data_stays():
    data = {
        "key": "colour",
        "pageToken": KEY,
        "token": "BTC",
        "text": "f(password=password) at https://example.com/a1b2c3d4e5f6?code=US, in task-management-kit",
        "properties": {"password": {"type": "string"}},
    }
    secrets = Secrets()
    secrets.learn_message(data)
    assert secrets.data(data) == data


@pytest.mark.parametrize("unit", ["?a", "a={", '"a":"', "://", "sk-"])
def test_a_long_run_of_near_misses_is_got_through(unit):
    secrets, text = Secrets(), "http://a?" + unit * 50_000
    secrets.learn_message(text)
    assert secrets.text(text) == text


def test_a_secret_that_was_cut_leaves_no_part():
    secrets = Secrets({"API_KEY": "Zq7hush41x-Zq8hush42y-end"})
    assert secrets.text("a Zq7hush… (900 bytes)") == f"a {REDACTED}… (900 bytes)"
    assert secrets.text("wrote 'Zq7hush41x-Zq8hus', which") == f"wrote '{REDACTED}', which"
    assert secrets.log("hush42y-end and on") == f"{REDACTED} and on"


def test_a_short_secret_goes_only_beside_its_name():
    secrets = Secrets()
    secrets.learn_command(words := ["prog", "--password", "abc", "abc", "pg://u:xy@h"])
    assert secrets.command(words) == 'prog --password "$PASSWORD" abc pg://u:"$PASSWORD_2"@h'
    assert secrets.text('abc {"password": "abc"}') == f'abc {{"password": "{REDACTED}"}}'


def test_a_shell_makes_the_command_whole_again():
    words = ["", "it's", f"env KEY={KEY} prog", "--option", "token=a b'c$d-1", "--secret", "from-variable"]
    secrets = Secrets({"MY_SECRET": "from-variable", "TOKEN": "other"})
    secrets.learn_command(words)
    variables = {"KEY": KEY, "TOKEN_2": "a b'c$d-1", "MY_SECRET": "from-variable"}
    line = secrets.command(["printf", "%s\\n", *words])
    assert not any(value in line for value in variables.values())
    assert subprocess.check_output(line, shell=True, env=variables, text=True).splitlines() == words


def test_only_so_many_are_remembered_beside_the_environments():
    secrets = Secrets({"API_KEY": KEY}, remembered=2)
    for number in range(3):
        secrets.learn_settings({"authorization": f"Bearer hush-{number}"})
    assert secrets.text(f"hush-0 hush-1 hush-2 {KEY}") == "hush-0" + f" {REDACTED}" * 3
