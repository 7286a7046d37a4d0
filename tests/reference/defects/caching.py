import asyncio

from reference.cache import Cache
from reference.catalogue import Catalogue
from reference.connection import Connection
from reference.defects import defect
from reference.errors import ClientError
from reference.handshake import MODERN
from reference.paging import Pager


@defect("key-has-no-query", proves=["caching/uri-is-part-of-the-key"], on=Cache)
class KeyHasNoQuery:
    def key(self, method, params):
        return method, params.get("uri", "").partition("?")[0]


@defect("key-is-the-method", proves=["caching/cursor-is-part-of-the-key"], on=Cache)
class KeyIsTheMethod:
    def key(self, method, params):
        return method, ""


@defect("keeps-results-of-retries", proves=["caching/result-of-a-retry-is-not-kept"], on=Cache)
class KeepsResultsOfRetries:
    def may_keep(self, method, retried):
        return super().may_keep(method, False)


@defect("zero-ttl-is-the-default", proves=["caching/zero-ttl-is-stale"], on=Cache)
class ZeroTtlIsTheDefault:
    def lifetime(self, result):
        return super().lifetime(result) or 60


@defect("negative-ttl-is-for-ever", proves=["caching/negative-ttl-is-zero"], on=Cache)
class NegativeTtlIsForEver:
    def lifetime(self, result):
        return float("inf") if super().lifetime(result) < 0 else super().lifetime(result)


@defect("needs-a-ttl", proves=["caching/missing-ttl"], on=Cache, policies={"missing-ttl": "stale"})
class NeedsATtl:
    def lifetime(self, result):
        if "ttlMs" not in result:
            raise ClientError("the result has no ttlMs")
        return super().lifetime(result)


@defect("ttl-is-in-seconds", proves=["caching/expired-result-is-fetched-again"], on=Cache)
class TtlIsInSeconds:
    def lifetime(self, result):
        return super().lifetime(result) * 1000


@defect("first-page-sets-the-ttl", proves=["caching/each-page-has-its-own-ttl"], on=Cache)
class FirstPageSetsTheTtl:
    def put(self, method, params, result, retried):
        if "cursor" not in params:
            self._ttl = result.get("ttlMs")
        super().put(method, params, {**result, "ttlMs": self._ttl}, retried)


@defect("polls-at-expiry", proves=["caching/ttl-is-no-polling-timer"], on=Connection)
class PollsAtExpiry:
    async def request(self, method, params, headers=None):
        result = await super().request(method, params, headers)
        if result.get("ttlMs"):
            self.session.tasks.spawn(self._again(method, params, result["ttlMs"] / 1000))
        return result

    async def _again(self, method, params, seconds):
        await asyncio.sleep(seconds)
        await self.request(method, params)


@defect("one-cache-for-a-url", proves=["caching/private-result-stays-with-its-token"], on=Connection)
class OneCacheForAUrl:
    _caches = {}

    def __init__(self, server):
        super().__init__(server)
        self.cache = self._caches.setdefault(server.url, self.cache)


@defect("keeps-pages-of-a-dead-cursor", proves=["caching/rejected-cursor-restarts-the-list"], on=Pager)
class KeepsPagesOfADeadCursor:
    def starts_over(self, error):
        return False


@defect(
    "has-no-tools-while-it-rereads", proves=["caching/call-works-while-the-list-is-reread"], on=Connection
)
class HasNoToolsWhileItRereads:
    def invalidate(self, notification):
        super().invalidate(notification)
        if notification == "notifications/tools/list_changed":
            self.lists["tools/list"] = []
            self.session.tasks.spawn(self.list("tools/list"))


@defect("has-no-tools-while-it-rereads", on=Catalogue)
class CallsOnlyListedTools:
    def unlisted(self, key, name):
        raise ClientError(f"no tool is named {name!r}")


@defect("keeps-nothing", proves=["caching/fresh-results"], on=Cache, policies={"fresh-results": "reused"})
class KeepsNothing:
    def may_keep(self, method, retried):
        return False


@defect(
    "misses-list-changed",
    proves=["caching/list-changes"],
    on=Connection,
    policies={"list-changes": "follows"},
)
class MissesListChanged:
    def invalidate(self, notification):
        pass


@defect(
    "never-reads-resources-again",
    proves=["caching/resource-list-changes"],
    on=Connection,
    policies={"resource-list-changes": "follows"},
)
class NeverReadsResourcesAgain:
    _resources = None

    async def list(self, method):
        if method != "resources/list":
            return await super().list(method)
        self._resources = self._resources or await super().list(method)
        return self._resources


@defect(
    "refresh-meets-the-cache",
    proves=["caching/refresh"],
    on=Connection,
    revisions=MODERN,
    policies={"refresh": "updates"},
)
class RefreshMeetsTheCache:
    def forget_lists(self):
        self.lists.clear()


@defect("keeps-an-overtaken-list", proves=["caching/sees-a-*-while-listing*"], on=Connection)
class KeepsAnOvertakenList:
    def is_current(self, epoch):
        return True


@defect("merges-lists", proves=["caching/new-list-replaces-the-old"], on=Connection)
class MergesLists:
    _seen = {}

    async def list(self, method):
        self._seen = self._seen | {item["name"]: item for item in await super().list(method)}
        return [*self._seen.values()]


@defect("keeps-a-failed-listing", proves=["caching/failed-listing-is-not-kept"], on=Connection)
class KeepsAFailedListing:
    async def list(self, method):
        try:
            return await super().list(method)
        except ClientError:
            return self.lists.setdefault(method, [])


@defect("keeps-an-overtaken-list", on=Catalogue)
@defect("keeps-a-failed-listing", on=Catalogue)
class ListsFromMemory:
    async def listings(self, method, fresh):
        return await super().listings(method, False)


@defect("only-time-outdates", proves=["caching/notification-outdates-*"], on=Cache)
class OnlyTimeOutdates:
    def on_notification(self, method):
        pass


@defect("one-model-for-all-revisions", proves=["caching/hints-bind-no-older-server"], on=Pager)
class OneModelForAllRevisions:
    def items_of(self, page):
        if page.get("cacheScope", "public") not in ("public", "private"):
            raise ClientError("the result has an unknown cacheScope")
        return super().items_of(page)
