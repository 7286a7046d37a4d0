from pathlib import Path

from reference.catalogue import Catalogue
from reference.defects import defect
from reference.errors import RpcError
from reference.paging import Pager


@defect("first-page-only", proves=["pagination/reads-every-page", "pagination/reads-all-*"], on=Pager)
class FirstPageOnly:
    def next_cursor(self, page):
        return None


@defect("pages-for-nobody", proves=["pagination/who-pages"], on=Pager, policies={"pages": "all"})
class PagesForNobody(FirstPageOnly):
    pass


@defect("empty-page-ends-list", proves=["pagination/empty-page-is-not-the-end"], on=Pager)
class EmptyPageEndsList:
    def next_cursor(self, page):
        return super().next_cursor(page) if self.items_of(page) else None


@defect("each-page-replaces-the-index", proves=["pagination/calls-a-tool-of-each-page"], on=Pager)
class EachPageReplacesTheIndex:
    def items_of(self, page):
        self.connection._index = super().items_of(page)
        return self.connection._index


@defect("each-page-replaces-the-index", on=Catalogue)
class CallsByTheIndex:
    async def find_tool(self, name):
        entry = await super().find_tool(name)
        if entry.item not in entry.connection._index:
            raise RpcError(-32602, f"no tool {name}")
        return entry


@defect("short-page-ends-list", proves=["pagination/assumes-no-page-size"], on=Pager)
class ShortPageEndsList:
    def next_cursor(self, page):
        self._size = getattr(self, "_size", len(self.items_of(page)))
        return super().next_cursor(page) if len(self.items_of(page)) >= self._size else None


@defect("asks-past-the-end", proves=["pagination/stops-without-a-cursor"], on=Pager)
class AsksPastTheEnd:
    async def read_pages(self):
        items = await super().read_pages()
        if self.cursors:
            await self.fetch(self.cursors[-1])
        return items


@defect("trims-cursor", proves=["pagination/cursor-is-sent-back-unchanged"], on=Pager)
class TrimsCursor:
    def params_for(self, cursor):
        return super().params_for(cursor and cursor.strip())


@defect(
    "empty-cursor-ends-list",
    proves=["pagination/empty-cursor-is-not-the-end", "pagination/empty-cursor"],
    on=Pager,
    policies={"empty-cursor": "follows"},
)
class EmptyCursorEndsList:
    def next_cursor(self, page):
        return super().next_cursor(page) or None


_resume_at = {}


@defect("resumes-in-a-new-session", proves=["pagination/cursor-stays-in-its-session"], on=Pager)
class ResumesInANewSession:
    def _server(self):
        return self.connection.server.url, tuple(self.connection.server.args)

    def first_cursor(self):
        return _resume_at.pop(self._server(), None)

    async def fetch(self, cursor):
        try:
            return await super().fetch(cursor)
        except RpcError:
            _resume_at[self._server()] = cursor
            raise


@defect("swallows-page-error", proves=["pagination/error-on-a-later-page-is-told"], on=Pager)
class SwallowsPageError:
    async def fetch(self, cursor):
        try:
            return await super().fetch(cursor)
        except RpcError:
            return {"tools": []}


@defect("pages-by-recursion", proves=["pagination/ends-when-cursor-repeats"], on=Pager)
class PagesByRecursion:
    async def read_pages(self, cursor=None):
        page = await self.fetch(cursor)
        following = self.next_cursor(page)
        return self.items_of(page) + ([] if following is None else await self.read_pages(following))


@defect(
    "pages-for-ever",
    proves=["pagination/ends-when-cursor-*", "pagination/endless-pages"],
    on=Pager,
    policies={"endless-pages": "error"},
)
class PagesForEver:
    def check_progress(self, cursor):
        pass

    def merge(self, items):
        return super().merge(items[:10])


@defect(
    "meta-makes-a-tool-new",
    proves=["pagination/tool-listed-again"],
    on=Pager,
    policies={"tool-listed-again": "merged"},
)
class MetaMakesAToolNew:
    def is_same(self, item, other):
        return item == other


@defect("takes-a-repeat-for-the-end", on=Pager)
class TakesARepeatForTheEnd:
    def items_of(self, page):
        items, seen = super().items_of(page), vars(self).setdefault("_seen", set())
        names = {item["name"] for item in items}
        repeats, self._seen = seen & names, seen | names
        return [] if repeats else items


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
