"""Paging, framing and saving, over generated scripts. The examples are the same in every run."""

import json

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from mcp_sparring_mock import Mock, Script, dump_script
from mcp_sparring_mock.revisions import CLIENT_METHODS, REVISIONS, TRANSPORTS
from mcp_sparring_mock.script import parse_script
from mock.peers import PEERS, text_of


def seeded(examples):
    chosen = settings(
        max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seed(2026)(chosen(test))


ODD = [
    "",
    " a",
    "a ",
    "on",
    "null",
    "~",
    "1.10",
    "1_000",
    "2025-11-25",
    "a: b",
    "a #b",
    "<<",
    "- a",
    "{",
    "}",
]
ODD += [
    "a\nb\n",
    "\r",
    "\x85",
    "\u2028",
    "\ufeff",
    "\ud800",
    "😀",
    "\\",
    '"',
    "*a",
    "data: x\n\n",
    "=",
    "\x7f",
]
texts = st.sampled_from(ODD) | st.text(st.characters(codec="utf-8"), max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
spellings = st.fixed_dictionaries(
    {name: st.booleans() for name in ("ascii", "spaces", "bom", "comments", "tight", "multiline")}
    | {"newline": st.sampled_from(["lf", "crlf", "cr"]), "event": st.sampled_from(["message", None])}
)


def conversation(transport, script, talk):
    with Mock() as mock:
        peer = PEERS[transport](mock.serve(transport, script))
        try:
            return talk(peer.open())
        finally:
            peer.close()


@seeded(40)
@given(
    count=st.integers(0, 12),
    page_size=st.none() | st.integers(1, 5),
    sizes=st.lists(st.integers(0, 4), max_size=4),
    cursors=st.lists(texts, max_size=4, unique=True),
    per_session=st.booleans(),
)
def test_the_pages_hold_every_item_once_and_in_order(count, page_size, sizes, cursors, per_session):
    def read_pages(peer):
        pages = [peer.ask("tools/list")["result"]]
        while "nextCursor" in pages[-1] and len(pages) < 20:
            pages.append(peer.ask("tools/list", cursor=pages[-1]["nextCursor"])["result"])
        return pages

    paging = {"sizes": sizes, "cursors": cursors, "per_session": per_session}
    *earlier, last = pages = conversation(
        "http", {"tools": count, "page_size": page_size, "paging": paging}, read_pages
    )
    assert [tool["name"] for page in pages for tool in page["tools"]] == [
        f"tool-{n + 1}" for n in range(count)
    ]
    assert "nextCursor" not in last
    assert [page["nextCursor"] for page in earlier][: len(cursors)] == cursors[: len(earlier)]
    assert all(
        len(page["tools"]) <= size
        for page, size in zip(pages, sizes + [page_size or count] * 20, strict=False)
    )


@seeded(40)
@given(
    transport=st.sampled_from(TRANSPORTS),
    text=texts,
    spell=spellings,
    split=st.lists(st.integers(-30, 200), max_size=2),
    drip=st.integers(7, 300),
    pad=st.none() | st.integers(0, 500),
)
def test_every_spelling_and_split_frames_the_same_message(transport, text, spell, split, drip, pad):
    if transport != "http":
        # A mark is legal at the start of an event stream only, and a line must end in LF.
        spell |= {"bom": False} | ({"newline": "crlf"} if spell["newline"] == "cr" else {})
    do = {"spell": spell, "split": split, "drip": {"bytes": drip, "every": 0}, "reply_as": "sse"}
    do |= {} if pad is None else {"pad": pad}
    script = {"tools": [{"name": "t", "result": f"<{text}"}], "rules": [{"when": "tools/call", "do": do}]}
    response, quiet = conversation(transport, script, lambda peer: (peer.call(), peer.is_quiet()))
    assert (response["id"], text_of(response).lstrip("x"), quiet) == (2, f"<{text}", True)


actions = st.one_of(
    st.sampled_from(["twice", "silence", "close", "exit", "error", "drip", "wrong_id"]),
    *(st.fixed_dictionaries({key: values}) for key in ("result", "wrong_id")),
    *(st.fixed_dictionaries({key: texts}) for key in ("raw", "gate", "error", "notify", "stderr")),
    st.fixed_dictionaries({"spell": spellings, "pad": st.integers(0), "delay": st.floats(0, 9)}),
    st.fixed_dictionaries({"write": st.binary(max_size=4), "change": st.just({"tools": 2})}),
)
tools = texts | st.fixed_dictionaries(
    {"name": texts}, optional={"description": texts, "inputSchema": values, "result": values}
)
when = st.fixed_dictionaries(
    {},
    optional={
        "method": st.sampled_from(sorted(CLIENT_METHODS)),
        "params": st.dictionaries(texts, values, max_size=2),
    },
)
scripts = st.fixed_dictionaries(
    {"tools": st.lists(tools, max_size=3)},
    optional={
        "revisions": st.sampled_from(REVISIONS),
        "instructions": texts,
        "resources": st.lists(texts, max_size=2),
        "auth": st.just({"oauth": True}),
        "rules": st.lists(
            st.fixed_dictionaries({"when": when, "do": st.lists(actions, max_size=3)}), max_size=2
        ),
    },
)


@seeded(80)
@given(fields=scripts, nested=st.booleans(), form=st.sampled_from(["yaml", "yaml", "json"]))
def test_a_saved_script_loads_as_it_was(fields, nested, form):
    script = Script(**fields, servers={"other": fields} if nested else {})
    text = dump_script(script, form)
    loaded = parse_script(text.encode().decode())
    assert loaded == script.changed(version=1)
    # Unlike `==`, the text tells true from 1, and null from a key that is left out.
    assert json.loads(dump_script(loaded, "json")) == json.loads(dump_script(script, "json"))
    assert dump_script(loaded, form) == text
