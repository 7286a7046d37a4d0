"""Serves one script to whatever client comes, and judges its traffic at the end."""

import json
import os
import shlex
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from mcp_sparring.errors import UsageError
from mcp_sparring.serving.process import STDERR_PATIENCE, play_process, say, say_last, stop_requested
from mcp_sparring.serving.source import script_of
from mcp_sparring.serving.trace import Follower, in_words, open_journal
from mcp_sparring_mock import Entry, Journal, Mock, MockServer, Script, ScriptError
from mcp_sparring_mock.bulk import collector_paused
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.export import as_json
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.script.model import Http
from mcp_sparring_mock.script.problems import checked
from mcp_sparring_mock.upstream.target import DEFAULT_TIMEOUT, Upstream

#: A client may send a new secret with every request.
_REMEMBERED = 200


@dataclass
class Serving:
    source: str
    transport: Transport
    revisions: list[str]
    host: str
    port: int
    allowed_hosts: list[str]
    journal: Path | None
    gate_delay: float
    quiet: bool
    counts: Path | None = None
    replaced: str | None = None
    upstream: Upstream | None = None
    cors: bool = False


def serve(wanted: Serving) -> int:
    """Returns the exit status: the verdict's, unless a stdio server ended as its script or a signal said."""
    with Mock(gates_open_after=wanted.gate_delay) as mock, ExitStack() as files:
        traced = _secrets(wanted)
        trace = None if wanted.quiet else Follower(mock.journal, lambda e: say(in_words(e, traced)), _missed)
        server = _start(mock, wanted, files)
        stop = stop_requested()
        if not wanted.quiet:
            say(_greeting(mock, server, wanted))
        if wanted.transport == "stdio":
            status = play_process(server)
        else:
            print(server.url, flush=True)
            stop.wait()
            status = None
        mock.close()
        if trace:
            trace.finish(STDERR_PATIENCE)
    from mcp_sparring.serving.verdict import verdict_of

    verdict = verdict_of(mock, _secrets(wanted))
    say_last(verdict.text)
    return verdict.status if status is None else status


def _secrets(wanted: Serving) -> Secrets:
    """Each thread needs its own."""
    return Secrets(
        os.environ, given=wanted.upstream.credentials if wanted.upstream else (), remembered=_REMEMBERED
    )


def _missed(number: int) -> None:
    say(f"… {number:,} entries are not shown, because stderr was not read.")


@collector_paused()
def _start(mock: Mock, wanted: Serving, files: ExitStack) -> MockServer:
    script = script_of(wanted.source, wanted.replaced, wanted.revisions)
    try:
        script = _allowing(script, wanted.allowed_hosts) if wanted.allowed_hosts else script
        script = _with_cors(script) if wanted.cors else script
        if wanted.upstream and (idle := wanted.upstream.overrules(script)) and not wanted.quiet:
            say(f"The real server answers, so these keys of the script have no effect: {', '.join(idle)}.")
        if wanted.journal:
            _write_journal(mock.journal, wanted, files)
        server = mock.serve(
            wanted.transport, script, host=wanted.host, port=wanted.port, upstream=wanted.upstream
        )
        if wanted.counts:
            _keep_counts(mock, wanted.counts)
        return server
    except ScriptError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"{error.strerror}. Change --port or --host, or leave them out.") from None


def _keep_counts(mock: Mock, file: Path) -> None:
    try:
        for server in mock.servers:
            server.keep_counts(file)
    except OSError as error:
        raise UsageError(f"Cannot keep the counts in {file}: {error.strerror}.") from None


def _with_cors(script: Script) -> Script:
    http = script.http.model_dump(exclude_unset=True)
    return script.changed(http=checked(Http, http | {"cors": http.get("cors") or True}))


def _allowing(script: Script, hosts: list[str]) -> Script:
    http = script.http.model_dump(exclude_unset=True) | {"allow_hosts": [*script.http.allow_hosts, *hosts]}
    servers = {name: _allowing(each, hosts) for name, each in script.servers.items()}
    return script.changed(http=checked(Http, http), servers=servers)


def _write_journal(journal: Journal, wanted: Serving, files: ExitStack) -> None:
    assert wanted.journal
    file = files.enter_context(open_journal(wanted.journal, Path(wanted.source)))
    secrets = _secrets(wanted)

    def write(entry: Entry) -> None:
        file.write(json.dumps(as_json(entry, secrets), default=str) + "\n")

    files.callback(Follower(journal, write).finish, None)


def _greeting(mock: Mock, server: MockServer, wanted: Serving) -> str:
    entry: Json
    if wanted.transport == "stdio":
        source = os.path.abspath(wanted.source) if os.path.isfile(wanted.source) else wanted.source
        words = ["serve", source, "--stdio", *(f"--revision={revision}" for revision in wanted.revisions)]
        words += [f"--keep-counts={wanted.counts.absolute()}"] if wanted.counts else []
        words = [*filter(None, words), *([f"--set={wanted.replaced}"] if wanted.replaced else [])]
        words += _flags_of(wanted.upstream) if wanted.upstream else []
        entry = {"command": sys.executable, "args": ["-m", "mcp_sparring", *words]}
    else:
        entry = {"type": wanted.transport, "url": server.url}
    lines = [f"Serving {wanted.source or 'the given script'}. {server.script.description}".strip()]
    lines += [
        f"Its server {name} is at {each.origin}" for name, each in server.servers.items() if each.origin
    ]
    if any(each.origin.startswith("https:") for each in mock.servers):
        lines.append(f"For TLS, the client must trust the certificate in {mock.ca_file}")
    lines += ["For a client's configuration:", "  " + json.dumps({"mcpServers": {"sparring": entry}})]
    return "\n".join([*lines, "Ctrl-C ends it, and tells which rules the client broke.", ""])


def _flags_of(upstream: Upstream) -> list[str]:
    flags = [f"--upstream={upstream.url or shlex.join(upstream.command)}"]
    flags += [f"--header={name}: {value}" for name, value in upstream.headers.items()]
    flags += [] if upstream.timeout == DEFAULT_TIMEOUT else [f"--upstream-timeout={upstream.timeout:g}"]
    return list(map(Secrets(given=upstream.credentials).text, flags))
