"""The mock model, through each vendor's own client."""

import json
from pathlib import Path

import httpx
import pytest

from mcp_sparring_mock import Mock, ScriptError
from mock.commands import listening

SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}
TOOL = {"name": "web__search", "description": "Finds."}
TURNS = [{"say": "Looking.", "call": {"tool": "search", "arguments": {"q": "thé"}}}, "Found it."]
ASKED = {"role": "user", "content": "Go"}


def chat(url, streamed):
    import openai

    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0) as client:
        messages, tools = [ASKED], [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]

        def ask():
            if not streamed:
                return client.chat.completions.create(model="m", messages=messages, tools=tools)
            with client.chat.completions.stream(model="m", messages=messages, tools=tools) as stream:
                return stream.get_final_completion()

        said = ask().choices[0].message
        [call] = said.tool_calls
        messages += [{"role": "assistant"}, {"role": "tool", "tool_call_id": call.id, "content": "Tea"}]
        return (
            said.content,
            call.function.name,
            json.loads(call.function.arguments),
            ask().choices[0].message.content,
        )


def responses(url, streamed):
    import openai

    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0) as client:
        items, tools = [ASKED], [{"type": "function", **TOOL, "parameters": SCHEMA}]

        def ask():
            if not streamed:
                return client.responses.create(model="m", input=items, tools=tools)
            with client.responses.stream(model="m", input=items, tools=tools) as stream:
                return stream.get_final_response()

        first = ask()
        call = first.output[-1]
        items += [
            {"type": "function_call"},
            {"type": "function_call_output", "call_id": call.call_id, "output": "Tea"},
        ]
        return first.output_text, call.name, json.loads(call.arguments), ask().output_text


def gemini(url, streamed):
    from google import genai

    client = genai.Client(api_key="dummy", http_options={"base_url": url})
    config = {"tools": [{"function_declarations": [TOOL | {"parameters_json_schema": SCHEMA}]}]}
    contents = [{"role": "user", "parts": [{"text": "Go"}]}]

    def ask():
        if not streamed:
            return client.models.generate_content(model="m", contents=contents, config=config)
        [chunk] = client.models.generate_content_stream(model="m", contents=contents, config=config)
        return chunk

    said = ask().candidates[0].content
    call = said.parts[1].function_call
    told = {"function_response": {"id": call.id, "name": call.name, "response": {"output": "Tea"}}}
    contents += [said, {"role": "user", "parts": [told]}]
    return said.parts[0].text, call.name, call.args, ask().text


def messages(url, streamed):
    import anthropic

    with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0) as client:
        asked = {
            "model": "m",
            "max_tokens": 9,
            "messages": [ASKED],
            "tools": [TOOL | {"input_schema": SCHEMA}],
        }

        def ask():
            if not streamed:
                return client.messages.create(**asked)
            with client.messages.stream(**asked) as stream:
                return stream.get_final_message()

        text, call = ask().content
        told = {"type": "tool_result", "tool_use_id": call.id, "content": "Tea"}
        asked["messages"] += [
            {"role": "assistant", "content": "Looking."},
            {"role": "user", "content": [told]},
        ]
        return text.text, call.name, call.input, ask().content[0].text


CLIENTS = {"openai-chat": chat, "openai-responses": responses, "gemini": gemini, "anthropic": messages}


@pytest.mark.parametrize("dialect", CLIENTS)
def test_the_vendors_client_follows_the_script(mcp_mock, dialect):
    for streamed in (False, True):
        model = mcp_mock.model(TURNS)
        assert CLIENTS[dialect](model.url, streamed) == ("Looking.", "web__search", {"q": "thé"}, "Found it.")
        first, _ = model.requests
        assert (first.dialect, first.stream, first.model) == (dialect, streamed, "m")
        assert [(tool.name, tool.description, tool.schema) for tool in first.tools] == [
            (*TOOL.values(), SCHEMA)
        ]
        assert [(r.call_id, r.text) for r in model.wait_for_results()] == [(first.answer.calls[0].id, "Tea")]
    with pytest.raises(Exception, match="Slow down") as refusal:
        CLIENTS[dialect](mcp_mock.model([{"status": 429, "say": "Slow down"}]).url, False)
    assert 429 in (getattr(refusal.value, "status_code", None), getattr(refusal.value, "code", None))


def post(model, tools=(), path="/v1/chat/completions", **more):
    body = {"messages": [ASKED], "tools": [{"function": {"name": name}} for name in tools]}
    return httpx.post(model.url + path, **({"json": body} | more))


def test_a_request_with_no_tools_leaves_a_call_for_the_next(mcp_mock):
    model = mcp_mock.model([{"call": "search"}])
    assert post(model).json()["choices"][0]["message"]["content"] == "Done."
    assert post(model, ["search"]).json()["choices"][0]["finish_reason"] == "tool_calls"
    assert not model.unplayed


@pytest.mark.parametrize(
    ("asked", "status", "told"),
    [
        ({"tools": ["shell"]}, 400, "none of the offered tools: ['shell']"),
        ({"tools": ["a_search", "b_search"]}, 400, "more than one"),
        ({"json": {"messages": 3}}, 400, "no request of openai-chat"),
        ({"json": []}, 400, "no request of openai-chat"),
        ({"path": "/v1/models"}, 404, "none of the dialects"),
        ({"headers": {"Origin": "https://example.com"}}, 403, "not allowed"),
    ],
)
def test_a_refusal_says_why(mcp_mock, asked, status, told):
    model = mcp_mock.model([{"call": "search"}])
    response = post(model, **asked)
    assert (response.status_code, told in response.json()["error"]["message"]) == (status, True)
    assert model.requests[0].refusal[0] == status


def test_errors_and_media_are_read_with_their_result(mcp_mock):
    model, image = mcp_mock.model(), {"type": "image", "source": {"data": "AA=="}}
    failed = {"type": "tool_result", "tool_use_id": "a", "content": "No", "is_error": True}
    post(model, path="/v1/messages", json={"messages": [{"role": "user", "content": [failed, image]}]})
    parts = [{"functionResponse": {"response": {"error": "No"}}}, {"inlineData": {"data": "AA=="}}]
    post(model, path="/v1beta/models/m:generateContent", json={"contents": [{"parts": parts}]})
    assert [(r.is_error, r.text, len(r.parts)) for r in model.results] == [(True, "No", 2)] * 2


def test_a_handler_that_raises_fails_the_test():
    with pytest.raises(ZeroDivisionError), Mock() as mock:
        post(mock.model(lambda request: 1 / 0))


def test_a_script_that_cannot_work_is_refused(mcp_mock):
    with pytest.raises(ScriptError, match="cannot `call`"):
        mcp_mock.model([{"status": 500, "call": "search"}])


@pytest.mark.parametrize(("asks", "status"), [(1, 2), (2, 0)])
def test_serve_plays_a_file_and_keeps_keys_out_of_its_journal(tmp_path, asks, status):
    (script := tmp_path / "model.yaml").write_text("turns:\n  - call: search\n  - Found it.\n")
    key = {"Authorization": "Bearer sk-live-0123456789abcdef"}
    with listening("serve", script, "--model", "--journal", tmp_path / "journal") as served:
        assert [post(served, ["search"], headers=key).status_code for _ in range(asks)] == [200] * asks
    journal = (tmp_path / "journal").read_text()
    assert (served.status, len(journal.splitlines())) == (status, asks)
    assert "openai-chat: 1 tools => search" in served.stderr
    assert "0123456789abcdef" not in journal + served.stderr


def test_the_example_of_the_manual_passes(mcp_mock):
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    exec(page.split("```python\n")[1].split("```")[0], names := {})
    names["test_the_model_calls_a_tool"](mcp_mock)
