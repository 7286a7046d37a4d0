"""Tests an agent file with a plain server, so that its mistakes are not blamed on the program."""

import contextlib
from collections.abc import Callable

from mcp_sparring.adapter_check.check import ProbeResult
from mcp_sparring.clients.agent.subject import OUTPUT_QUOTED, Agent
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.launch import Launch


async def check_agent(launch: Launch, patience: float, tell: Callable[[ProbeResult], None]) -> None:
    with contextlib.closing(Agent(launch, patience)) as agent:
        for transport in agent.declaration.transports:
            with agent.first_run(transport, patience) as steps:
                broken = False
                for step in steps:
                    title = f"{step.__doc__}, over {transport}"
                    if broken:
                        tell(ProbeResult(title, "untested"))
                        continue
                    try:
                        await step()
                        tell(ProbeResult(title, "passed"))
                    except Broke as fault:
                        broken = True
                        tell(ProbeResult(title, "failed", str(fault), agent.output(OUTPUT_QUOTED)))
