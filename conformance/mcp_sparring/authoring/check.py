"""Tests an adapter against the protocol alone, so that its faults are not blamed on its client."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from mcp_sparring.authoring.conversation import Conversation, Fault
from mcp_sparring.authoring.probes import PROBES, require_sound_declarations
from mcp_sparring.authoring.rig import Rig, Undeclared, Untested, shaped
from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.wire import PROTOCOL, Hello
from mcp_sparring.driver.workspace import Workspace
from mcp_sparring_mock import Mock

#: Start-up may take this many times the patience: `hello` comes after slow imports.
_START_FACTOR = 6


@dataclass(frozen=True)
class Finding:
    """`untested`: the client, or the way that the adapter uses it, kept the probe from its point."""

    title: str
    outcome: Literal["passed", "failed", "untested"]
    message: str = ""
    stderr: str = ""


async def check_adapter(launch: Launch, patience: float, tell: Callable[[Finding], None]) -> None:
    """Run every probe that applies, and tell each finding as it comes."""
    probes, faults, starts = list(PROBES), list[str](), 0
    # A fault may leave the adapter stuck, so the probes after it get a new one.
    while probes:
        async with started(launch) as adapter:
            title, starts = "`hello` declares what the suite knows", starts + 1
            try:
                hello = await greet(adapter, patience * _START_FACTOR)
                if starts == 1:
                    tell(Finding(title, "passed"))
            except Fault as fault:
                tell(Finding(title, "failed", str(fault), adapter.stderr))
                probes.clear()
            while probes:
                probe = probes.pop(0)
                title = probe.__doc__ or probe.__name__
                with Mock() as mock:
                    try:
                        await probe(Rig(adapter, hello, mock, patience))
                        tell(Finding(title, "passed"))
                    except Undeclared:
                        pass
                    except (Fault, Untested) as error:
                        failed = isinstance(error, Fault)
                        tell(Finding(title, "failed" if failed else "untested", str(error), adapter.stderr))
                        break
        faults += adapter.faults
    title = "Stdout holds well-formed messages and nothing else"
    tell(Finding(title, "failed" if faults else "passed", "\n".join(list(dict.fromkeys(faults))[:5])))


@contextlib.asynccontextmanager
async def started(launch: Launch) -> AsyncIterator[Conversation]:
    with contextlib.closing(Workspace()) as workspace:
        adapter = await Conversation.start(launch, workspace)
        try:
            yield adapter
        finally:
            await adapter.kill()
            workspace.guard(adapter.process.pid, alive=False)


async def greet(adapter: Conversation, seconds: float) -> Hello:
    response = await adapter.response(adapter.send("hello", protocol=PROTOCOL), "`hello`", seconds)
    if response.error:
        raise Fault(f"`hello` gave an error: {response.error.message}")
    hello = shaped(Hello, response.result, "hello")
    require_sound_declarations(hello)
    return hello
