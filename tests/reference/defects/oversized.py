from reference.calls import Call, Results
from reference.defects import defect
from reference.errors import ClientError
from reference.messages import Bound
from reference.paging import Pager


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


@defect("salvages-a-broken-reply", proves=["oversized/line-with-no-end-fails"], on=Call)
class SalvagesABrokenReply:
    async def run(self, arguments, on_progress):
        try:
            return await super().run(arguments, on_progress)
        except ClientError:
            return {"content": [{"type": "text", "text": "x" * 1000}], "isError": False}


@defect("keeps-128-tools", proves=["oversized/large-list-is-whole-or-error"], on=Pager)
class Keeps128Tools:
    def merge(self, items):
        return super().merge(items[:128])
