"""MCP Apps, as far as a server and a model can see a host."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import capability
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock.revisions import APPS

_FIXTURE, _HTML = "apps/tools", "text/html;profile=mcp-app"
_VISIBLE, _HIDDEN = {"plain", "by-default", "model-only", "both"}, {"app-only", "app-with-no-view", "nobody"}


async def _shown_to_the_model(bench: Bench) -> set[str | None]:
    _, client = await bench.meet(_FIXTURE)
    return {tool.own_name for tool in await client.list_tools()}


@check(spec="apps-declared", extension="apps")
async def declares_its_mime_types(bench: Bench) -> None:
    """A host of apps connects. It must declare the extension, with the types that it shows as `mimeTypes`."""
    server, client = await bench.meet(_FIXTURE)
    declared = (await capability(bench, server, client, "extensions") or {}).get(APPS)
    types = declared.get("mimeTypes") if isinstance(declared, dict) else None
    message = f"The client does not declare {APPS} with `mimeTypes`."
    expect(isinstance(types, list) and types, message, expected=f"such as {_HTML}", actual=declared)


@check(spec="apps-visibility", extension="apps")
async def hides_tools_of_the_app(bench: Bench) -> None:
    """Some tools have a `visibility` without `model`. The client must not show them to its model."""
    shown = await _shown_to_the_model(bench)
    require("plain" in shown, "the client lists the server's tools")
    expect(
        not shown & _HIDDEN,
        "The model can see tools that are not for it.",
        expected="none of those",
        actual=shown & _HIDDEN,
    )


@check(safety="A legal server must work.", extension="apps")
async def keeps_tools_of_the_model(bench: Bench) -> None:
    """Some tools of an app have no `visibility`, or one with `model`.

    The client must show them to its model.
    """
    shown = await _shown_to_the_model(bench)
    expect(
        shown >= _VISIBLE,
        "The model cannot see tools that are for it.",
        expected="none missing",
        actual=_VISIBLE - shown,
    )
