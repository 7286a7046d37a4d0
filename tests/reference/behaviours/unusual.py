"""Legal manners that no policy names. No check may hold one against a client."""

import asyncio
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from reference.behaviours import behaves
from reference.callbacks import Callbacks
from reference.calls import Call, Results
from reference.errors import ClientError, HttpError, RpcError
from reference.handshake import Handshake
from reference.paging import Pager
from reference.session import Session


@behaves("manner=does-not-detect-the-era", on=Handshake)
class DoesNotDetectTheEra:
    def means_legacy(self, error):
        return False


@behaves("manner=falls-back-late", on=Session)
class FallsBackLate:
    async def request(self, method, params=None, headers=None):
        try:
            return await super().request(method, params, headers)
        except (HttpError, RpcError) as error:
            if getattr(error, "status", None) == 400 and self.handshake.means_legacy(error):
                await self.handshake.initialize()
            raise


@behaves("manner=lists-twice-at-once", on=Pager)
class ListsTwiceAtOnce:
    async def read(self):
        page = await self.fetch(None)
        items = await super().read()
        while (cursor := self.next_cursor(page)) is not None:
            page = await self.fetch(cursor)
        return items


@behaves("manner=warns-of-a-lost-page", on=Pager)
class WarnsOfALostPage:
    async def fetch(self, cursor):
        try:
            return await super().fetch(cursor)
        except RpcError:
            print("The list of tools is incomplete", file=sys.stderr, flush=True)
            return {"tools": []}


@behaves("manner=warns-of-bad-output", on=Results)
class WarnsOfBadOutput:
    def check_output(self, tool, result):
        try:
            super().check_output(tool, result)
        except ClientError as error:
            print(error, file=sys.stderr, flush=True)


@behaves("manner=refuses-a-second-id", on=Results)
class RefusesASecondId:
    def check_output(self, tool, result):
        schema = tool["outputSchema"]
        if vars(self.parts).setdefault("by_id", {}).setdefault(schema["$id"], schema) != schema:
            raise ClientError("another schema already has this $id")


@behaves("manner=marks-a-cut", on=Results)
class MarksACut:
    def present(self, result):
        text = result["content"][0]["text"]
        cut = {"content": [{"type": "text", "text": f"{text[:1000]} [truncated]"}]}
        return super().present(cut if len(text) > 1000 else result)


@behaves("manner=fails-in-its-own-words", on=Call)
class FailsInItsOwnWords:
    async def run(self, arguments, on_progress=None):
        try:
            return await super().run(arguments, on_progress)
        except ClientError:
            return {"content": [{"type": "text", "text": "Something went wrong."}]}


@behaves("manner=asks-until-valid", on=Callbacks)
class AsksUntilValid:
    async def elicit(self, params):
        while True:
            try:
                return await super().elicit(params)
            except RpcError:
                await asyncio.sleep(0)


@behaves("manner=offers-only-real-folders", on=Callbacks)
class OffersOnlyRealFolders:
    def is_valid_root(self, root):
        return Path(url2pathname(urlsplit(root["uri"]).path)).is_dir()
