from reference.calls import Call
from reference.defects import defect
from reference.errors import ClientError
from reference.redirects import Redirects


@defect(
    "follows-anywhere",
    proves=["redirects/nothing-leaks-*", "redirects/followed-on-*"],
    on=Redirects,
    policies={"redirects": "same-origin", "get-redirects": "same-origin"},
)
class FollowsAnywhere:
    def allows_target(self, source, target):
        return True

    def allows_status(self, method, status):
        return True


@defect("redirect-is-success", proves=["redirects/call-ends-after-same-origin-*"], on=Redirects)
class RefusesEveryRedirect:
    def allows_status(self, method, status):
        return False


@defect("redirect-is-success", on=Call)
class RedirectIsSuccess:
    async def run(self, arguments, on_progress):
        try:
            return await super().run(arguments, on_progress)
        except ClientError:
            return {"content": [], "isError": False}


@defect("redirects-for-ever", proves=["redirects/loop-is-given-up"], on=Redirects)
class RedirectsForEver:
    def check_count(self, hops):
        pass


@defect("repeats-a-redirected-call", proves=["redirects/call-ends-after-same-origin-307"], on=Call)
class RepeatsARedirectedCall:
    async def send(self, params):
        await super().send(params)
        return await super().send(params)
