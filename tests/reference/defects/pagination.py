from reference.defects import defect
from reference.paging import Pager


@defect("first-page-only", proves=["pagination/reads-every-page"], on=Pager)
class FirstPageOnly:
    def next_cursor(self, page):
        return None


@defect("empty-page-ends-list", proves=["pagination/empty-page-is-not-the-end"], on=Pager)
class EmptyPageEndsList:
    def next_cursor(self, page):
        return super().next_cursor(page) if self.items_of(page) else None
