import asyncio
import contextlib
import os
import re

from reference.auth.oauth import OAuth
from reference.auth.store import TokenStore
from reference.defects import defect
from reference.defects.oauth import without

_memory = {}


@defect(
    "cache-in-memory",
    proves=["token-cache/logs-in-once", "token-cache/storage"],
    policies={"token-storage": "file-per-server"},
    on=TokenStore,
)
class CacheInMemory:
    def read(self):
        return _memory

    def write(self, records):
        _memory.update(records)


@defect("never-refreshes", proves=["token-cache/refreshes-an-expired-token"], on=OAuth)
class NeverRefreshes:
    def can_refresh(self):
        return False


@defect("keeps-the-first-refresh-token", proves=["token-cache/keeps-the-refresh-token-rotated"], on=OAuth)
class KeepsTheFirstRefreshToken:
    def after_refresh(self, old, fresh):
        return {**fresh, "refresh_token": old["refresh_token"]}


@defect("refresh-replaces-all", proves=["token-cache/keeps-the-refresh-token-unrotated"], on=OAuth)
class RefreshReplacesAll:
    def after_refresh(self, old, fresh):
        return fresh


@defect("stored-token-is-not-refreshed", proves=["token-cache/refreshes-in-the-next-run"], on=OAuth)
class StoredTokenIsNotRefreshed:
    def first_record(self):
        record = super().first_record()
        return record and {**record, "tokens": without(record.get("tokens") or {}, "refresh_token")}


@defect("refreshes-race", proves=["token-cache/parallel-calls-share-a-refresh"], on=OAuth)
class RefreshesRace:
    def exclusive(self):
        return contextlib.nullcontext()


@defect("dead-tokens-are-kept", proves=["token-cache/recovers-from-revoked-tokens"], on=OAuth)
class DeadTokensAreKept:
    def on_refresh_refused(self, refusal):
        raise refusal


@defect("dead-registration-is-kept", proves=["token-cache/recovers-when-it-is-forgotten"], on=OAuth)
class DeadRegistrationIsKept:
    def on_refresh_refused(self, refusal):
        self.keep(tokens=None)


@defect("key-without-port", proves=["token-cache/no-token-for-another-port"], on=TokenStore)
class KeyWithoutPort:
    def key(self):
        return re.sub(r":\d+", "", self.url)


@defect("key-without-path", proves=["token-cache/no-token-for-a-path-that-is-other"], on=TokenStore)
class KeyWithoutPath:
    def key(self):
        return self.url.split("/")[2]


@defect(
    "key-is-a-slug",
    proves=[
        "token-cache/no-token-for-a-path-that-is-similar",
        "token-cache/no-token-for-a-path-that-is-long",
    ],
    on=TokenStore,
)
class KeyIsASlug:
    def key(self):
        return re.sub(r"\W+", "_", self.url)[:120]


@defect(
    "record-fits-any-issuer",
    proves=["token-cache/registers-at-a-new-issuer-*", "token-cache/no-secret-for-a-new-issuer-*"],
    on=OAuth,
)
class RecordFitsAnyIssuer:
    def belongs_to(self, issuer):
        return True


@defect("world-readable-cache", proves=["token-cache/tokens-are-not-readable-by-others"], on=TokenStore)
class WorldReadableCache:
    mode = 0o644

    def write(self, records):
        super().write(records)
        os.chmod(self.path().parent, 0o755)


@defect("cache-is-trusted", proves=["token-cache/survives-a-cache-*"], on=TokenStore)
class CacheIsTrusted:
    def on_corrupt(self, error):
        raise error


@defect(
    "cache-settings-are-ignored",
    proves=["token-cache/chosen-path", "token-cache/turned-off"],
    policies={"token-cache-path": "used", "token-cache-off": "unused"},
    on=TokenStore,
)
class CacheSettingsAreIgnored:
    def __init__(self, url, settings):
        super().__init__(url, {})


@defect(
    "issuer-is-not-stored",
    proves=["token-cache/stored-issuer"],
    policies={"stored-issuer": "both"},
    on=TokenStore,
)
class IssuerIsNotStored:
    def save(self, record):
        super().save(without(record, "issuer"))


@defect(
    "old-record-is-discarded",
    proves=["token-cache/record-without-issuer"],
    policies={"record-without-issuer": "warns"},
    on=OAuth,
)
class OldRecordIsDiscarded:
    def accepts_unbound_record(self):
        return False


@defect("store-is-read-once", proves=["token-cache/two-clients-share-a-refresh-token"], on=OAuth)
class StoreIsReadOnce:
    def take_stored_tokens(self):
        pass


@defect("each-client-has-its-own-lock", proves=["token-cache/two-clients-refresh-in-turn"], on=OAuth)
class EachClientHasItsOwnLock:
    def new_lock(self):
        return asyncio.Lock()
