from pydantic_core import from_json

from reference.calls import Results
from reference.defects import defect
from reference.messages import Bound
from reference.paging import Pager
from reference.stdio import Stdio


@defect(
    "has-no-bound",
    proves=["oversized/stdio-bound", "oversized/http-bound"],
    on=Bound,
    policies={"stdio-bound": "10MiB", "http-bound": "both"},
)
class HasNoBound:
    def check(self, size):
        pass


@defect("cuts-long-text", proves=["oversized/whole-or-error-at-*", "oversized/large-event-*"], on=Results)
class CutsLongText:
    def present(self, result):
        content = [{**block, "text": block["text"][:1_000_000]} for block in result["content"]]
        return super().present({**result, "content": content})


@defect("cuts-long-text", on=Bound)
class TakesAnySize(HasNoBound):
    pass


@defect("repairs-cut-json", proves=["oversized/line-with-no-end-fails"], on=Stdio)
class RepairsCutJson:
    def on_end(self):
        if self.buffer:
            self.session.receive(from_json(self.buffer, allow_partial="trailing-strings"))
        super().on_end()


defect("repairs-cut-json", on=Bound)(TakesAnySize)


@defect("keeps-128-tools", proves=["oversized/large-list-is-whole-or-error"], on=Pager)
class Keeps128Tools:
    def merge(self, items):
        return super().merge(items[:128])


@defect("small-buffer", proves=["oversized/takes-a-result-of-1-mib"], on=Bound)
class SmallBuffer:
    limit = 256 * 1024
