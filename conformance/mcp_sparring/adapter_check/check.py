"""Tests an adapter against the protocol alone, so that its faults are not blamed on its client."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from mcp_sparring.adapter_check.conversation import Conversation
from mcp_sparring.adapter_check.probes import PROBES, require_sound_declarations
from mcp_sparring.adapter_check.probing import Probing, Undeclared, Untested
from mcp_sparring.clients.adapter.wire import Hello
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.workspace import Workspace
from mcp_sparring_mock import Mock

#: Start-up may take this many times the patience: `hello` comes after slow imports.
_START_FACTOR = 6


@dataclass(frozen=True)
class ProbeResult:
    """`untested`: the client, or the way that the adapter uses it, kept the probe from its point."""

    title: str
    outcome: Literal["passed", "failed", "untested"]
    message: str = ""
    stderr: str = ""


async def check_adapter(launch: Launch, patience: float, tell: Callable[[ProbeResult], None]) -> None:
    """Run every probe that applies, and tell each finding as it comes."""
    probes, faults, starts = list(PROBES), list[str](), 0
    # A fault may leave the adapter stuck, so the probes after it get a new one.
    while probes:
        async with started(launch) as adapter:
            title, starts = "`hello` declares what the suite knows", starts + 1
            try:
                hello = await greet(adapter, patience * _START_FACTOR)
                if starts == 1:
                    tell(ProbeResult(title, "passed"))
            except Broke as fault:
                tell(ProbeResult(title, "failed", str(fault), adapter.stderr))
                probes.clear()
            while probes:
                probe = probes.pop(0)
                title = probe.__doc__ or probe.__name__
                with Mock() as mock:
                    try:
                        await probe(Probing(adapter, hello, mock, patience))
                        tell(ProbeResult(title, "passed"))
                    except Undeclared:
                        pass
                    except (Broke, Untested) as error:
                        failed = isinstance(error, Broke)
                        tell(
                            ProbeResult(title, "failed" if failed else "untested", str(error), adapter.stderr)
                        )
                        break
        faults += adapter.faults
    title = "Stdout holds well-formed messages and nothing else"
    tell(ProbeResult(title, "failed" if faults else "passed", "\n".join(list(dict.fromkeys(faults))[:5])))


@contextlib.asynccontextmanager
async def started(launch: Launch) -> AsyncIterator[Conversation]:
    with contextlib.closing(Workspace()) as workspace:
        adapter = Conversation(launch, workspace)
        try:
            yield adapter
        finally:
            adapter.process.kill()


async def greet(adapter: Conversation, seconds: float) -> Hello:
    hello = await adapter.process.greet(seconds)
    require_sound_declarations(hello)
    return hello
