"""An agent file with its placeholders filled for one `connect`."""

import math
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from mcp_sparring.clients.agent.file import AgentFile
from mcp_sparring.clients.agent.templates import WRITERS, as_text, fill, placeholders_in
from mcp_sparring.clients.errors import Unsupported
from mcp_sparring.clients.messages import MODEL_KEY, Connect, Json, Server
from mcp_sparring_mock.revisions import MODERN

_PROMPT = "Use the tools."
WORKING_FOLDER = "project"


@dataclass(frozen=True)
class Setting:
    file: AgentFile
    #: What stands for the first word of the file's command.
    program: list[str]
    connect: Connect
    model_url: str
    home: Path

    def command(self) -> list[str]:
        return self._argv(self.file.command, self._values())

    def login(self, server: Server) -> list[str]:
        return self._argv(self.file.login or [], self._values_of(server))

    def environment(self) -> dict[str, str]:
        filled = fill(self.file.env, self._values())
        return {name: as_text(value) for name, value in filled.items()} | {"HOME": str(self.home)}

    def typed(self) -> bytes:
        return as_text(fill(self.file.input, self._common())).encode()

    def write_files(self) -> None:
        (self.home / WORKING_FOLDER).mkdir(exist_ok=True)
        values = self._values()
        for name, template in self.file.files.items():
            content = fill(template, values)
            path = self.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            text = as_text(content) if isinstance(template, str) else WRITERS[path.suffix](content)
            path.write_text(text, "utf-8")

    def _argv(self, command: list[str], values: Json) -> list[str]:
        first = self.program if command[:1] == self.file.command[:1] else command[:1]
        return [*first, *map(as_text, fill(command[1:], values))]

    def _common(self) -> Json:
        timeouts = self.connect.timeouts.model_dump(include={"request", "call", "stream"})
        return {
            "model": "mock-model",
            "model_url": self.model_url,
            "model_key": MODEL_KEY,
            "prompt": _PROMPT,
            "home": str(self.home),
            "modern": self.connect.revision >= MODERN,
            # Many programs take whole numbers only.
            **{f"{kind}_timeout": given and math.ceil(given) for kind, given in timeouts.items()},
            **{f"{kind}_timeout_ms": given and round(given * 1000) for kind, given in timeouts.items()},
        }

    def _values(self) -> Json:
        entries = {server.name: self._entry(server) for server in self.connect.servers}
        of_all = {"servers": entries, "server_list": list(entries.values()), "names": ",".join(entries)}
        return self._common() | of_all

    def _values_of(self, server: Server) -> Json:
        given = server.model_dump(include={"name", "url", "command", "args", "env"})
        port = urlsplit(server.oauth.redirect_uri).port if server.oauth else None
        return self._common() | given | {"headers": server.headers or None, "login_port": port}

    def _entry(self, server: Server) -> Json:
        template = self.file.servers.get(server.transport)  # type: ignore[arg-type]
        if template is None:
            raise Unsupported(f"The agent file has no entry for the transport {server.transport}.")
        for field in ("env", "headers"):
            if getattr(server, field) and field not in placeholders_in(template):
                raise Unsupported(f"The agent file has no {{{{{field}}}}} for {server.transport}.")
        if server.oauth and not self.file.login:
            raise Unsupported("The agent file has no `login`.")
        entry: Json = fill(template, self._values_of(server))
        return entry
