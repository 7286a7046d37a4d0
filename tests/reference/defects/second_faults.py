"""Defects that get past the first assertion of a check, so that a later one is seen to fail too."""

import contextlib
from pathlib import Path

from reference.callbacks import Callbacks
from reference.calls import Arguments, Call
from reference.catalogue import Catalogue
from reference.defects import defect
from reference.errors import ClientError, RpcError
from reference.handshake import Handshake
from reference.headers import McpHeaders
from reference.http import StreamableHttp
from reference.manager import Manager
from reference.paging import Pager
from reference.process import Process
from reference.progress import Progress
from reference.stdio import Stdio


@defect("stops-at-a-cursor-with-spaces", proves=["pagination/cursor-is-sent-back-unchanged"], on=Pager)
class StopsAtACursorWithSpaces:
    def next_cursor(self, page):
        cursor = super().next_cursor(page)
        return None if cursor and " " in cursor else cursor


@defect("stores-its-cursor", proves=["pagination/cursor-does-not-outlive-the-program"], on=Pager)
class StoresItsCursor:
    def first_cursor(self):
        file = Path.home() / "cursor"
        return file.read_text() if file.exists() else None

    def check_progress(self, cursor):
        (Path.home() / "cursor").write_text(cursor)


@defect("repeats-a-redirected-call", proves=["redirects/call-ends-after-same-origin-307"], on=Call)
class RepeatsARedirectedCall:
    async def send(self, params):
        await super().send(params)
        return await super().send(params)


@defect("keeps-the-dead-session-id", proves=["http/expired-session-is-replaced"], on=StreamableHttp)
class KeepsTheDeadSessionId:
    def forget_session(self):
        pass


@defect("mirrors-a-given-null", proves=["http/null-or-absent-is-not-mirrored"], on=McpHeaders)
class MirrorsAGivenNull:
    def value_at(self, arguments, path):
        return "null" if arguments.get(path[0], "") is None else super().value_at(arguments, path)


@defect("names-must-be-ascii", proves=["http/unsafe-names-are-wrapped"], on=McpHeaders)
class NamesMustBeAscii:
    def name_value(self, name):
        return name.encode("ascii").decode()


@defect("cuts-long-lines", proves=["stdio/reads-while-its-write-blocks"], on=Stdio)
class CutsLongLines:
    def frame(self, message):
        line = super().frame(message)
        if len(line) > 2**20:
            self.session.fail(message["id"], ClientError("the write was cut short"))
        return line[: 2**20].rstrip() + b"\n"


@defect("arguments-in-latin-1", proves=["messages/text-survives-both-ways"], on=Arguments)
class ArgumentsInLatin1:
    def prepare(self, tool, arguments):
        return {key: text.encode().decode("latin-1") for key, text in arguments.items()}


@defect("every-result-needs-a-type", proves=["messages/result-without-a-type-is-complete"], on=Call)
class EveryResultNeedsAType:
    async def send(self, params):
        if "resultType" not in (result := await super().send(params)):
            raise ClientError("the result has no type")
        return result


@defect("acknowledges-any-request", proves=["messages/unknown-method-gets-an-error"], on=Callbacks)
class AcknowledgesAnyRequest:
    def on_unknown(self, method):
        return {}


@defect("probes-again-and-again", proves=["handshake/gives-up-without-a-shared-version"], on=Handshake)
class ProbesAgainAndAgain:
    async def discover(self):
        for _ in range(60):
            with contextlib.suppress(RpcError):
                return await super().discover()
        return await super().discover()


@defect("lists-a-removed-server", proves=["lifecycle/removing-ends-that-server-only"], on=Catalogue)
class ListsARemovedServer:
    async def list_tools(self, form=None):
        self._seen = getattr(self, "_seen", {}) | {
            tool["name"]: tool for tool in await super().list_tools(form)
        }
        return [*self._seen.values()]


@defect("removes-every-server", proves=["lifecycle/removing-ends-that-server-only"], on=Manager)
class RemovesEveryServer:
    async def remove(self, name):
        await self.disconnect()


@defect("restart-only-stops", proves=["lifecycle/restart-leaves-one-process-once"], on=Manager)
class RestartOnlyStops:
    async def restart(self, name):
        await self.remove(name)


@defect("reply-dies-with-its-server", proves=["lifecycle/server-dies-between-calls"], on=Call)
class ReplyDiesWithItsServer:
    async def send(self, params):
        result = await super().send(params)
        if await self.connection.session.transport.process.exits_within(2):
            raise ClientError("the server has exited")
        return result


@defect("kills-at-once", proves=["lifecycle/closes-stdin-first"], on=Process)
class KillsAtOnce:
    async def shut_down(self):
        await self.kill()
        self.release()


@defect("progress-tokens-are-fractions", proves=["cancellation/progress-tokens-are-unique"], on=Progress)
class ProgressTokensAreFractions:
    def new_token(self):
        return next(self.numbers) + 0.5

    def watcher_for(self, token):
        return self.watchers.get(token)


@defect("reports-under-its-own-token", proves=["cancellation/own-progress-is-orderly"], on=Progress)
class ReportsUnderItsOwnToken:
    def first_report(self, params):
        return {"progressToken": self.new_token(), "progress": 0}
