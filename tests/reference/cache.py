"""Keeps results for as long as their `ttlMs` allows. One connection has one cache."""

import json
import time

from reference.parts import Part

LISTS_OF = {
    "notifications/tools/list_changed": ("tools/list",),
    "notifications/prompts/list_changed": ("prompts/list",),
    "notifications/resources/list_changed": ("resources/list", "resources/templates/list"),
    "notifications/resources/updated": ("resources/read",),
}
CACHEABLE = {method for methods in LISTS_OF.values() for method in methods}


class Cache(Part):
    def __init__(self):
        self.entries = {}
        self.epoch = 0

    def key(self, method, params):
        return method, json.dumps(params, sort_keys=True)

    def lifetime(self, result):
        ttl = result.get("ttlMs")
        return ttl / 1000 if isinstance(ttl, int | float) else 0

    def is_fresh(self, expiry):
        return time.monotonic() < expiry

    def may_keep(self, method, retried):
        return method in CACHEABLE and not retried

    def get(self, method, params):
        expiry, result = self.entries.get(self.key(method, params), (0, None))
        return result if self.is_fresh(expiry) else None

    def put(self, method, params, result, retried):
        if self.may_keep(method, retried):
            self.entries[self.key(method, params)] = (time.monotonic() + self.lifetime(result), result)

    def drop(self, methods=CACHEABLE):
        self.epoch += 1
        self.entries = {key: entry for key, entry in self.entries.items() if key[0] not in methods}

    def on_notification(self, method):
        if method in LISTS_OF:
            self.drop(LISTS_OF[method])
