"""A running server, as a test sees it."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_sparring_mock.actions import Play, nothing
from mcp_sparring_mock.channel import Channel
from mcp_sparring_mock.entries import Event
from mcp_sparring_mock.gates import Gate
from mcp_sparring_mock.journal import Journal
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.rulebook import RuleCount, Trigger
from mcp_sparring_mock.script import Action, Rule, Script, ScriptError
from mcp_sparring_mock.script.problems import checked
from mcp_sparring_mock.transports.stdio import Process, StdioServer

if TYPE_CHECKING:
    from mcp_sparring_mock.oauth.controls import OAuthControls
    from mcp_sparring_mock.transports.listener import Listener
    from mcp_sparring_mock.upstream.target import Upstream


class MockServer:
    """Give a client its `url`, or its `command` and `args`. Any thread may use it."""

    def __init__(
        self,
        state: ServerState,
        submit: Callable[[Coroutine[Any, Any, Any]], Future[Any]],
        *,
        stdio: StdioServer | None = None,
        oauth: OAuthControls | None = None,
        listener: Listener | None = None,
        upstream: Upstream | None = None,
    ) -> None:
        self._state, self._submit, self._stdio, self._listener = state, submit, stdio, listener
        self._oauth = oauth
        self._halted = False
        self.name: str = state.name
        self.script: Script = state.script
        #: The real server behind its rules, if there is one.
        self.upstream = upstream
        self.journal = Journal(state.record, state.name)
        #: The other servers of its script, by their names there.
        self.servers: dict[str, MockServer] = {}

    def __repr__(self) -> str:
        return f"<MockServer {self.name} {self._state.address.url or 'on stdio'}>"

    @property
    def transport(self) -> Transport:
        """In front of a real server's URL, `http` or `sse` as that has shown."""
        return self._state.transport

    @property
    def url(self) -> str:
        if self._stdio:
            raise AttributeError("A stdio server has no URL. Use its `command` and `args`.")
        return self._state.address.url

    @property
    def origin(self) -> str:
        return self._state.address.origin

    @property
    def argv(self) -> list[str]:
        """The command line that launches it."""
        if not self._stdio:
            raise AttributeError("An HTTP server has no command. Use its `url`.")
        return list(self._stdio.command)

    @property
    def command(self) -> str:
        return self.argv[0]

    @property
    def args(self) -> list[str]:
        return self.argv[1:]

    @property
    def oauth(self) -> OAuthControls:
        """Its issuer's addresses, and ways to expire tokens, forget clients and the like."""
        if not self._oauth:
            raise AttributeError("A stdio server has no OAuth.")
        return self._oauth

    @property
    def processes(self) -> list[Process]:
        """Every process that it has had, the dead ones too."""
        return list(self._stdio.processes) if self._stdio else []

    @property
    def open_connections(self) -> int:
        return len(self._listener.connections) if self._listener else 0

    @property
    def total_connections(self) -> int:
        """The closed ones too, and those whose TLS handshake failed."""
        return self._listener.accepted if self._listener else 0

    @property
    def unfired_rules(self) -> list[Rule]:
        """The rules that never fired, save those that are optional or meant for another transport."""
        return [count.rule for count in self._expected_rules() if not count.fired]

    def unplayed(self) -> list[str]:
        """In words, the rules that never fired, and the actions that its transport cannot play."""
        told, kind = [], "stdio" if self._stdio else "http"
        for count in self._expected_rules():
            when = json.dumps(count.rule.when.model_dump(exclude_defaults=True), default=repr)
            rule = f"rule {count.number}, for {when},"
            idle = [f"`{action.kind}`" for action in count.rule.do if action.played.needs not in (None, kind)]
            if not count.fired:
                told.append(f"{rule} never fired")
            elif idle:
                told.append(f"{rule} has {' and '.join(idle)}, which cannot be played over {self.transport}")
        return told

    def _expected_rules(self) -> list[RuleCount]:
        counts = [count for count in self._state.rulebook.counts if not count.rule.optional]
        return [each for each in counts if self.transport in (each.rule.when.transport or [self.transport])]

    def stop(self) -> None:
        """End this server alone: its port closes, its connections drop and its processes end."""

        async def stop() -> None:
            self.halt()
            await asyncio.sleep(0)

        if not self._halted:
            self._submit(stop()).result()

    def halt(self) -> None:
        """`stop`, for the mock's own thread."""
        if not self._halted and (running := self._stdio or self._listener):
            self._halted = True
            running.stop()
            for task in (task for session in self._state.sessions for task in session.running.values()):
                task.cancel()
            self._state.backend.stop()

    def keep_counts(self, file: Path) -> None:
        """Share the counts of the script's rules, through this file, with its earlier and later processes."""
        from mcp_sparring_mock.kept_counts import KeptRulebook

        self._state.rulebook = KeptRulebook(self.script.rules, file, self._state.key)

    def gate(self, name: str) -> Gate:
        return self._state.shared.gate(name)

    def on(self, method: str | None = None, /, *, do: Any, optional: bool = False, **when: Any) -> None:
        """Add a rule before all others. It counts its matches from now on.

        server.on("tools/call", nth=2, do=[{"truncate": 20}, "exit"])
        """
        matched = when if method is None else {"method": method, **when}
        self.add_rule({"when": matched, "do": do, "optional": optional})

    def add_rule(self, written: dict[str, Any]) -> None:
        """`on`, for a rule as a script has it."""
        rule = checked(Rule, written, self._state.group)
        try:
            self.script.check_rule(rule, self._state.group)
        except ValueError as error:
            raise ScriptError(str(error)) from None
        self._check_actions(rule)
        self._state.rulebook.put_first(rule)
        self._state.changed_by(rule)

    def _check_actions(self, rule: Rule) -> Rule:
        if self.upstream:
            self.upstream.check_rule(rule)
        return rule

    def do(self, *actions: Any) -> Future[None]:
        """Take these steps now, unasked, in every session and subscription. The future tells the end.

        server.do({"change": {"tools": ["new"]}})
        """
        return self._submit(
            self._do(self._check_actions(checked(Rule, {"do": actions}, self._state.group)).do)
        )

    async def _do(self, actions: list[Action]) -> None:
        state = self._state
        state.changed_by(actions)
        trigger = Trigger(Event(server=state.name, kind="do", detail={}), state.transport)
        for action in actions:
            if action.played.unasked == "every-connection" and self._listener:
                self._listener.drop_all()
            elif action.played.unasked == "once":
                await Play(state, trigger, None, Channel(), nothing).perform([action])
            else:
                plays = [
                    Play(state, trigger, session, session.channel, nothing) for session in state.sessions
                ]
                if self.transport == "http":
                    # From 2026-07-28 on there are no sessions, and only a subscription stays open.
                    plays += [
                        Play(state, trigger, None, each.channel, nothing) for each in state.subscriptions
                    ]
                await asyncio.gather(*(play.perform([action]) for play in plays))
