"""The decorators that make checks and traffic rules."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

from mcp_sparring.catalogue.extensions import EXTENSIONS, extension_in
from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.catalogue.levels import Level
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.problems import Problem
from mcp_sparring.catalogue.requirements import Requirement, requirements
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring.errors import UsageError, unknown
from mcp_sparring_mock.entries import Entry
from mcp_sparring_mock.revisions import LEGACY, REVISIONS, TRANSPORTS, Revision, Transport

Function = TypeVar("Function", bound=Callable[..., Any])
#: It takes a `Bench`.
Body = Callable[[Any], Awaitable[Trait | str | None]]
#: A traffic rule yields every entry that it applies to, with what is wrong with it or None.
Judged = Iterator[tuple[Entry, str | None]]
#: It takes a `Traffic`.
Judge = Callable[[Any], Judged]
#: Whether a client can know that the reply that it waits for will never come.
NoReply = Literal["evident", "hidden"]

BUILT_IN = "mcp_sparring.checks"
#: The attribute under which a decorated function carries its checks.
MADE = "__checks__"


@dataclass(frozen=True, eq=False)
class Check:
    id: str
    description: str
    #: For a traffic rule, the exercise that gives it traffic. None stands for the usual one.
    body: Body | None
    spec: tuple[Requirement, ...]
    safety: str | None
    policy: Policy | None
    since: Revision
    transports: tuple[Transport, ...]
    revisions: tuple[Revision, ...]
    needs: tuple[str, ...]
    after: tuple[str, ...]
    #: A built-in check has none here: `catalogue/problems` names it.
    problem: Problem | None
    #: It also runs by default in the revisions that are otherwise left out.
    everywhere: bool = False
    no_reply: NoReply | None = None
    foundation: bool = False
    judge: Judge | None = None
    extension: str | None = None

    @property
    def family(self) -> str:
        return self.id.partition("/")[0]

    @property
    def features(self) -> list[str]:
        """All that a client must declare to get every case."""
        return [*dict.fromkeys(case.extension for case in self.cases if case.extension), *self.needs]

    def binding(self, revision: Revision) -> list[Requirement]:
        return [requirement for requirement in self.spec if requirement.binds(revision, self.since)]

    def level(self, revision: Revision) -> Level:
        """Of several requirements, the first that binds gives the level."""
        if binding := self.binding(revision):
            return binding[0].level
        return "policy" if self.policy else "safety"

    @cached_property
    def cases(self) -> list[Case]:
        return [
            Case(self, transport, revision)
            for transport in self.transports
            for revision in self.revisions
            if (self.safety or self.policy or self.binding(revision)) and exists(transport, revision)
        ]

    @cached_property
    def case_at(self) -> dict[tuple[Transport, Revision], Case]:
        return {(case.transport, case.revision): case for case in self.cases}


def exists(transport: Transport, revision: Revision) -> bool:
    return transport == "stdio" or (transport == "sse") == (revision == REVISIONS[0])


@dataclass(frozen=True)
class Case:
    check: Check
    transport: Transport
    revision: Revision

    @property
    def id(self) -> str:
        return f"{self.check.id}[{self.transport}-{self.revision}]"

    @property
    def level(self) -> Level:
        return self.check.level(self.revision)

    @property
    def extension(self) -> str | None:
        """The extension whose verdict it counts for, in place of its revision's."""
        return self.check.extension and extension_in(self.check.extension, self.revision)


def check(
    *,
    spec: str | Sequence[str] = (),
    safety: str | None = None,
    policy: Policy | None = None,
    problem: Problem | None = None,
    since: Revision | None = None,
    transports: Transport | Sequence[Transport] = TRANSPORTS,
    revisions: Revision | Sequence[Revision] = REVISIONS,
    needs: str | Sequence[str] = (),
    after: str | Sequence[str] = (),
    each: Mapping[str, Any] | Sequence[str] | None = None,
    family: str | None = None,
    everywhere: bool = False,
    no_reply: NoReply | None = None,
    foundation: bool = False,
    extension: str | None = None,
) -> Callable[[Function], Function]:
    """Make `async def name(bench)` the check `<family>/<name>`. Its docstring is its description.

    Its basis is `spec` (ids of requirements), `safety` (why no user accepts the fault) or `policy`. With both
    `spec` and `safety`, it is a `safety` check in the revisions that have no clause. A policy check returns
    the value that it saw, or a `Trait`.

    problem: what is wrong with a client that fails it. By default that is made of its description.
    since: the oldest revision that has the clause, by default 2025-11-25. With no `spec`, the oldest that the
        check applies to.
    needs: features that the client must declare.
    after: checks whose failure would explain a failure of this one, which is then `blocked`.
    each: makes a check `<name>-<key>` for every key. The function gets the value as a second argument,
        and `{each}` in the docstring becomes the key: as it is between backticks, and elsewhere as words.
    family: by default the name of the module.
    no_reply: the server's fault keeps a reply from ever coming. Where that is `evident`, as at the end of a
        stream, the client must end the wait by itself. Where it is `hidden`, its time-out may end it.
    foundation: every check that needs what this one needs rests on it, without naming it.
    extension: the client must declare it, and is told to switch it on. The check has no bearing on the
        verdict of a revision, and applies from 2025-11-25 on.
    """

    def register(function: Function) -> Function:
        name = function.__name__
        if not (inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)):
            raise UsageError(f"The check {name} must be an async function.")
        if not function.__doc__:
            raise UsageError(
                f"The check {name} needs a docstring: what the server does, and the client must."
            )
        if bool(spec or safety) == bool(policy):
            raise UsageError(f"The check {name} needs either a policy, or one or both of spec and safety.")
        oldest = since or (LEGACY if spec or extension else ALWAYS)
        first = ALWAYS if spec and safety and not extension else oldest
        made = Check(
            id=f"{family or _family(function.__module__)}/{name}".replace("_", "-"),
            description=" ".join(function.__doc__.split()),
            body=function,
            spec=tuple(requirements()[key] for key in _words("requirement", spec, requirements())),
            safety=safety,
            policy=policy,
            problem=problem,
            since=oldest,
            transports=_words("transport", transports, TRANSPORTS),
            revisions=tuple(each for each in _words("revision", revisions, REVISIONS) if each >= first),
            needs=_words("feature", needs, FEATURES),
            after=(after,) if isinstance(after, str) else tuple(after),
            everywhere=everywhere,
            no_reply=no_reply,
            foundation=foundation,
            extension=extension and _words("extension", extension, EXTENSIONS)[0],
        )
        if not made.cases:
            raise UsageError(f"The check {name} applies to no transport and revision.")
        setattr(function, MADE, [made] if each is None else list(_variants(made, function, each)))
        return function

    return register


def traffic_rule(*, exercise: Body | None = None, **basis: Any) -> Callable[[Function], Function]:
    """Make `def name(traffic)` a rule that judges the journal of every case. It takes what `check` takes.

    It yields each entry that it applies to, with what is wrong with it or None. `exercise` makes
    traffic for it, where connecting, listing, calling and closing would make none.
    """

    def register(function: Function) -> Function:
        [made] = getattr(check(**{"everywhere": exercise is None, **basis})(function), MADE)
        setattr(function, MADE, [replace(made, body=exercise, judge=function)])
        return function

    return register


def _variants(
    made: Check, function: Callable[..., Any], each: Mapping[str, Any] | Sequence[str]
) -> Iterator[Check]:
    for key, value in each.items() if isinstance(each, Mapping) else zip(each, each, strict=True):
        body = partial(lambda value, bench: function(bench, value), value)
        words = re.sub(r"(?<=[a-z])-|-(?=[a-z])", " ", key)
        description = made.description.replace("`{each}`", f"`{key}`").replace("{each}", words)
        yield replace(made, id=f"{made.id}-{key}", description=description, body=body)


def _family(module: str) -> str:
    if module.startswith(f"{BUILT_IN}."):
        return module.split(".")[2]
    return module.rpartition(".")[2]


def _words(what: str, given: str | Sequence[str], valid: Any) -> tuple[Any, ...]:
    words = (given,) if isinstance(given, str) else tuple(given)
    for word in words:
        if word not in valid:
            raise unknown(what, word, valid)
    return words
