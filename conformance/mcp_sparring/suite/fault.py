"""Finds the client's wrong step in a case, or the step that is missing, and whom that concerns."""

from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench.story import Act, Served, Story, Told
from mcp_sparring.clients.messages import Connect
from mcp_sparring.suite.facts import Ending
from mcp_sparring.suite.wording import compact
from mcp_sparring_mock import Entry, Exchange, Message


@dataclass(frozen=True)
class Fault:
    #: The client's wrong step: on the wire, the outcome of an act, or what it told its caller.
    step: Entry | Act | Told | None = None
    #: Or else what it should have done. A crash is neither, and has only words.
    missing: str | None = None
    crash: bool = False
    #: What the check itself points to as the server's part.
    cue: Entry | None = None
    #: The act in whose course the step is missing.
    waiting: Act | None = None


def fault_of(ending: Ending, story: Story) -> Fault:
    entry, cue = ending.entry, ending.cue
    if isinstance(entry, Message) and entry.sender == "server":
        entry, cue = None, cue or entry
    acts = [act for act in story.acts if act.began <= story.end]
    pending = [act for act in acts if act.ended is None or act.ended > story.end]
    ended = sorted((act for act in acts if act not in pending), key=lambda act: act.ended or 0)
    last = next((act for act in reversed(ended) if act.op not in ("close", "status", "cancel")), None)
    if ending.missing:
        failed = last if last and last.reply and last.reply.error and ending.harm != "litter" else None
        return Fault(missing=ending.missing, cue=cue, waiting=story.act_of(ending.about) or failed)
    if ending.harm == "hang" and isinstance(entry, Message) and not entry.reply:
        # A request that nobody answers is no wrong step. What is wrong is that the wait for it never ends.
        return Fault(missing="an error for the caller", cue=cue)
    if entry:
        return Fault(entry, cue=cue)
    if ending.kind == "crash":
        return Fault(crash=True, cue=cue)
    looping = ending.kind == "runaway" or (ending.kind, ending.harm) == ("failed", "hang")
    if looping and (request := _last_request(story)):
        return Fault(request, cue=cue)
    if (looping or ending.kind == "hang") and pending:
        ops = " and ".join(dict.fromkeys(f"`{act.op}`" for act in pending))
        return Fault(missing=f"an end of {ops}, with a result or an error", cue=cue, waiting=pending[-1])
    step = story.act_of(ending.about) or _holder(ending.about, ended, story) or last or _last_request(story)
    return Fault(step, cue=cue) if step else Fault(missing="any request", cue=cue)


def _last_request(story: Story) -> Entry | None:
    entries = reversed([entry for entry in story.journal if entry.time <= story.end])
    sent = (
        e for e in entries if isinstance(e, Exchange) or (isinstance(e, Message) and e.sender == "client")
    )
    return next(sent, None)


def _holder(value: Any, ended: list[Act], story: Story) -> Act | Told | None:
    """The last thing that the caller was handed in which the value, or its first item, is to be seen."""
    value = value[0] if isinstance(value, list) and value else value
    if act := story.act_of(value):
        return act
    if not (value and isinstance(value, str | dict)):
        return None
    text = compact(value).strip('"')[:200]
    told = (each for each in reversed([*story.logged, *story.told]) if text in compact(each.notice.params))
    acts = (act for act in reversed(ended) if act.reply and text in compact(act.reply.model_dump()))
    return next(told, None) or next(acts, None)


def servers_concerned(fault: Fault, story: Story, *, leak: bool) -> list[Served]:
    """A check may try one server after another. A leak takes two, and so may a client with several."""
    if len(story.served) < 2:
        return story.served
    clients = [act.client for act in story.acts if act.op == "connect" and act.began <= story.end]
    step = fault.step or fault.waiting or fault.cue
    if isinstance(step, Entry):
        own = [each for each in story.served if step.server in names_in(each)]
        if leak and not any(each.server.servers for each in own):
            return story.served
        chosen = [client for client in clients if any(has(client, each) for each in own)][-1:]
    else:
        own, chosen = [], [step.client] if step else clients[-1:]
    # One that no client was opened with was added later, or is where a redirect leads.
    loose = [s for s in story.served if not any(has(c, s) for c in clients) and any(s.server.journal)]
    return [s for s in story.served if s in own or s in loose or any(has(client, s) for client in chosen)]


def names_in(served: Served) -> set[str]:
    return {server.name for server in (served.server, *served.server.servers.values())}


def has(client: Connect, served: Served) -> bool:
    """Whether the client was opened with one of these servers."""
    return any(
        given.args[-len(server.args) :] == server.args
        if server.transport == "stdio"
        else f"{given.url}/".startswith(f"{server.origin}/")
        for server in (served.server, *served.server.servers.values())
        for given in client.servers
    )
