"""Chooses between the two forms of a client."""

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.adapter.launch import Launch
from mcp_sparring.clients.interface import Subject


def subject_of(launch: Launch, patience: float) -> Subject:
    if launch.agent is None:
        return Driver(launch, patience)
    from mcp_sparring.clients.agent.subject import Agent

    return Agent(launch, patience)
