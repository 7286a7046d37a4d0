"""Reads one paged list to its end."""

from reference.errors import ClientError, RpcError
from reference.parts import Part

KEYS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "skills/list": "skills",
}


class Pager(Part):
    most_pages = 500

    def __init__(self, connection, method):
        self.connection, self.method = connection, method
        self.cursors = []

    async def read(self):
        try:
            return await self.read_pages()
        except RpcError as error:
            if not self.starts_over(error):
                raise
        self.connection.cache.drop([self.method])
        return await self.read_pages()

    def starts_over(self, error):
        return self.connection.session.modern and error.code == -32602 and bool(self.cursors)

    async def read_pages(self):
        items, self.cursors = [], []
        cursor = self.first_cursor()
        while True:
            page = await self.fetch(cursor)
            items += self.items_of(page)
            cursor = self.next_cursor(page)
            if cursor is None:
                return self.merge(items)
            self.check_progress(cursor)
            self.cursors.append(cursor)

    def first_cursor(self):
        return None

    def params_for(self, cursor):
        return {} if cursor is None else {"cursor": cursor}

    async def fetch(self, cursor):
        return await self.connection.request(self.method, self.params_for(cursor))

    def items_of(self, page):
        items = page.get(KEYS[self.method])
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise ClientError(f"the result of {self.method} has no list of {KEYS[self.method]}")
        return items

    def next_cursor(self, page):
        cursor = page.get("nextCursor")
        if not isinstance(cursor, str | None):
            raise ClientError(f"{self.method} gave a cursor that is no string")
        return cursor

    def check_progress(self, cursor):
        if cursor in self.cursors:
            raise ClientError(f"{self.method} gave the same cursor twice")
        if len(self.cursors) >= self.most_pages:
            raise ClientError(f"{self.method} has more than {self.most_pages} pages")

    def is_same(self, item, other):
        return {**item, "_meta": None} == {**other, "_meta": None}

    def merge(self, items):
        """An item that is listed again counts once."""
        kept, by_name = [], {}
        for item in items:
            namesakes = by_name.setdefault(str(item.get("name")), [])
            if not any(self.is_same(item, other) for other in namesakes):
                namesakes.append(item)
                kept.append(item)
        return kept
