"""The agent file: all that the suite needs to know of a finished program."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from mcp_sparring.clients.agent.templates import WRITERS, placeholders_in
from mcp_sparring.clients.messages import Declaration, Json
from mcp_sparring.errors import UsageError
from mcp_sparring_mock.model.talk import DialectName
from mcp_sparring_mock.revisions import LEGACY, Revision, Transport
from mcp_sparring_mock.script.base import ONE_OR_MORE, Part
from mcp_sparring_mock.script.loading import load_as
from mcp_sparring_mock.script.problems import ScriptError, nearest

_TIMEOUTS = [f"{kind}_timeout{unit}" for kind in ("request", "call", "stream") for unit in ("", "_ms")]
_ANYWHERE = ["model", "model_url", "model_key", "prompt", "home", "modern", *_TIMEOUTS]
_OF_ALL_SERVERS = ["servers", "server_list", "names"]
_OF_ONE_SERVER = ["name", "url", "headers", "command", "args", "env", "login_port"]
#: What a placeholder shows that the program can be given.
_FEATURES = {"headers": "headers", "request_timeout": "timeout", "call_timeout": "call-timeout"}
_FEATURES["stream_timeout"] = "stream-timeout"


def _only(*allowed: Iterable[str]) -> AfterValidator:
    names = [name for group in (_ANYWHERE, *allowed) for name in group]

    def validate(template: Any) -> Any:
        for name in set(placeholders_in(template)).difference(names):
            known = name in (*_OF_ALL_SERVERS, *_OF_ONE_SERVER)
            hint = nearest(f"{{{{{name}}}}}", (f"{{{{{each}}}}}" for each in names))
            problem = "has no value here" if known else f"is no placeholder. {hint}"
            raise ValueError(f"{{{{{name}}}}} {problem}")
        return template

    return AfterValidator(validate)


def _under_home(files: Json) -> Json:
    for name, content in files.items():
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or name.startswith("~") or not path.name:
            raise ValueError(f"{name!r} must be a path within the scratch HOME, such as '.agent/config.json'")
        if not isinstance(content, str) and path.suffix not in WRITERS:
            raise ValueError(f"give {name!r} as text, or end its name in one of {', '.join(WRITERS)}")
    return files


Command = Annotated[list[str], Field(min_length=1)]


class AgentFile(Part):
    """How to run a finished program against a mock model and mock servers."""

    name: str
    version: str = "unknown"
    dialect: DialectName
    """The API in which it speaks to its model."""
    revisions: Annotated[list[Revision], ONE_OR_MORE, Field(min_length=1)] = [LEGACY]
    """The revisions of MCP to test it in."""
    command: Annotated[Command, _only(_OF_ALL_SERVERS)]
    """Runs one prompt with no terminal. The program is on PATH, or a path from this file's folder."""
    env: Annotated[dict[str, str | bool], _only(_OF_ALL_SERVERS)] = {}
    files: Annotated[dict[str, str | Json], _only(_OF_ALL_SERVERS), AfterValidator(_under_home)] = {}
    """By their paths under HOME. The working folder is `project` there."""
    servers: Annotated[dict[Transport, Json], Field(min_length=1), _only(_OF_ONE_SERVER)]
    """For each transport that it has, how its configuration describes one server."""
    login: Annotated[Command, _only(_OF_ONE_SERVER)] | None = None
    """The command that logs in to one server, by opening a browser."""
    login_input: str | None = None
    """What its user types to that command, such as a yes when it asks whether to log in again."""
    input: Annotated[str, _only()] | None = None
    """For a program that cannot run one prompt and exit: what is typed. Its stdin then stays open."""
    stop: list[Literal["SIGINT", "SIGTERM", "SIGHUP"]] = []
    """The signals by which its user ends such a program. With none, its stdin is closed."""

    @model_validator(mode="after")
    def _reaches_the_mocks(self) -> Self:
        used = set(placeholders_in([self.command, self.env, self.files]))
        if "model_url" not in used:
            raise ValueError("nothing holds {{model_url}}, so the program would call its real model")
        if used.isdisjoint(("servers", "server_list")):
            raise ValueError("nothing holds {{servers}} or {{server_list}}, so the program gets no server")
        for transport, entry in self.servers.items():
            for needed in ("command", "args") if transport == "stdio" else ("url",):
                if needed not in placeholders_in(entry):
                    raise ValueError(f"servers.{transport} needs {{{{{needed}}}}}")
        return self

    def declaration(self) -> Declaration:
        used = placeholders_in([self.command, self.env, self.files, self.servers])
        features = {_FEATURES[name] for each in used if (name := each.removesuffix("_ms")) in _FEATURES}
        features |= {"model", "model-failures", "rendered", "multi-server"}
        features |= {"oauth", "token-cache", "own-token-store"} if self.login else set()
        return Declaration(
            name=self.name,
            version=self.version,
            transports=list(self.servers),
            revisions=self.revisions,
            features=sorted(features),
            lacks=["list-again", "parallel-operations", "unlisted-calls"],
            dialect=self.dialect,
            form="agent",
        )


def read_agent_file(path: Path) -> AgentFile:
    try:
        return load_as(AgentFile, path)
    except ScriptError as error:
        raise UsageError(str(error)) from None
