"""The caller's part, where a library leaves a duty to its caller and says so."""

from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.catalogue.features import Duty


def _has_signalled(client: Client, signal: str) -> bool:
    named = [name for error in client.errors for name in (error.type, *error.causes)]
    return signal in named or any(event.get("name") == signal for event in client.events("signal"))


async def take_over(bench: Bench, client: Client, duty: Duty) -> Client | None:
    """If the client has given the signal that it declares for that duty, do it. Returns the new client."""
    signal = bench.declaration.duties.get(duty)
    if not (signal and _has_signalled(client, signal)):
        return None
    control = await bench.connect(bench.serve("http/status-500", name="control"))
    await attempt(control.call("first", {}))
    expect(
        not _has_signalled(control, signal),
        f"The client leaves a new {duty} to its caller, who cannot tell when: HTTP 500 gives {signal} too.",
        expected="a signal that no other failure gives",
        actual=control.errors,
    )
    await attempt(client.close())
    if duty == "login":
        bench.scene.subject.workspace.remove_stored_files()
    bench.left_to_caller(f"a new {duty}")
    return await bench.connect(*client.settings.servers, handlers=client.handlers)
