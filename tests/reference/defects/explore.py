"""Defects that take an odd combination, so that only `explore` finds them."""

from reference.calls import Arguments
from reference.defects import defect
from reference.paging import Pager
from reference.session import Session


@defect("two-empty-pages-end-list", on=Pager)
class TwoEmptyPagesEndList:
    """A guard against endless lists that is too eager."""

    _empty = 0

    def next_cursor(self, page):
        self._empty = 0 if self.items_of(page) else self._empty + 1
        return super().next_cursor(page) if self._empty < 2 else None


@defect("prunes-empty-values-in-lists", on=Arguments)
class PrunesEmptyValuesInLists:
    def prepare(self, tool, arguments):
        return self._pruned(super().prepare(tool, arguments))

    def _pruned(self, value):
        if isinstance(value, list):
            return [self._pruned(item) for item in value if item not in ({}, [], "")]
        if isinstance(value, dict):
            return {key: self._pruned(item) for key, item in value.items()}
        return value


@defect("loses-tool-error-that-overtakes", on=Session)
class LosesToolErrorThatOvertakes:
    """Errors take a path of their own, which looks only at the oldest request."""

    def on_reply(self, message):
        result = message.get("result")
        failed = isinstance(result, dict) and result.get("isError")
        if not failed or message.get("id") == next(filter(self.awaits, self.pending), None):
            super().on_reply(message)
