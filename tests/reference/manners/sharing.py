"""What a client leaves to its caller, does without, or only warns of."""

import asyncio
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from reference.callbacks import Callbacks
from reference.calls import Results
from reference.connection import Connection
from reference.deadlines import Deadlines
from reference.errors import ClientError, RpcError, SessionExpired
from reference.manners import manner
from reference.paging import Pager
from reference.parts import log
from reference.session import Session


@manner("leaves-the-session-to-its-caller", on=Session, duties={"session": "SessionExpired"})
class LeavesTheSessionToItsCaller:
    def may_resend(self, method, error):
        return not isinstance(error, SessionExpired) and super().may_resend(method, error)


@manner("never-reconnects", on=Connection)
class NeverReconnects:
    async def revive(self):
        raise self.session.failure


@manner("cancels-only-calls", on=Deadlines, without=["cancel-listing", "cancel-connect"])
class CancelsOnlyCalls:
    async def abandon(self, request, sending, cause):
        if isinstance(cause, asyncio.CancelledError) and request["method"] == "tools/list":
            await asyncio.wait([sending])
        await super().abandon(request, sending, cause)


@manner("is-a-finished-program", on=Connection, lacks=["list-again", "parallel-operations", "unlisted-calls"])
class IsAFinishedProgram:
    async def list(self, method):
        return self.lists[method] if method in self.lists else await super().list(method)


@manner("warns-of-a-lost-page", on=Pager)
class WarnsOfALostPage:
    async def fetch(self, cursor):
        try:
            return await super().fetch(cursor)
        except RpcError as error:
            if cursor is None or self.starts_over(error):
                raise
            self.caller.emit("warning", {"text": "Some tools are not shown."})
            return {"tools": []}


class _WarnsOfBadOutput:
    def check_output(self, tool, result):
        try:
            super().check_output(tool, result)
        except ClientError as error:
            self._warn(str(error))


@manner("logs-bad-output", on=Results, instead_of="output")
class LogsBadOutput(_WarnsOfBadOutput):
    def _warn(self, text):
        log.warning(text)


@manner("prints-bad-output", on=Results, instead_of="output")
class PrintsBadOutput(_WarnsOfBadOutput):
    def _warn(self, text):
        print(f"Warning: {text}", file=sys.stderr, flush=True)


@manner("refuses-a-second-id", on=Results, instead_of="output")
class RefusesASecondId:
    def check_output(self, tool, result):
        schema, by_id = tool.get("outputSchema"), vars(self.parts).setdefault("by_id", {})
        if isinstance(schema, dict) and "$id" in schema and by_id.setdefault(schema["$id"], schema) != schema:
            raise ClientError("another schema already has this $id")
        super().check_output(tool, result)


@manner("asks-until-valid", on=Callbacks)
class AsksUntilValid:
    async def elicit(self, params):
        self.check_mode(self.mode_of(params))
        while True:
            try:
                return await super().elicit(params)
            except RpcError as error:
                if error.code != -32602:
                    raise


@manner("offers-only-real-folders", on=Callbacks)
class OffersOnlyRealFolders:
    def is_valid_root(self, root):
        return super().is_valid_root(root) and Path(url2pathname(urlsplit(root["uri"]).path)).is_dir()
