"""Chooses between the two forms of a client."""

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.adapter.start import Started
from mcp_sparring.clients.interface import Subject
from mcp_sparring.clients.launch import Launch


def subject_of(launch: Launch, patience: float, started: Started | None = None) -> Subject:
    if launch.agent is None:
        return Driver(launch, patience, started)
    from mcp_sparring.clients.agent.subject import Agent

    return Agent(launch, patience)
