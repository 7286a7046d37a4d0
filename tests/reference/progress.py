"""Routes progress notifications to the calls that asked for them."""

import contextlib
import itertools

from reference.parts import Part


class Progress(Part):
    def __init__(self):
        self.numbers = itertools.count(1)
        self.watchers = {}

    def new_token(self):
        return f"progress-{next(self.numbers)}"

    @contextlib.contextmanager
    def watching(self, params, callback):
        """Gives the parameters with a token in them, if there is a callback."""
        if callback is None:
            yield params
            return
        token = self.new_token()
        self.watchers[token] = callback
        try:
            yield self.with_token(params, token)
        finally:
            self.watchers.pop(token, None)

    def with_token(self, params, token):
        return {**params, "_meta": {**params.get("_meta", {}), "progressToken": token}}

    def watcher_for(self, token):
        return self.watchers.get(token) if isinstance(token, str | int) else None

    def on_progress(self, params):
        if callback := self.watcher_for(params.get("progressToken")):
            callback({key: params[key] for key in ("progress", "total", "message") if key in params})

    def first_report(self, params):
        """What tells a server that wants progress that work on its request has begun."""
        token = params.get("_meta", {}).get("progressToken")
        return None if token is None else {"progressToken": token, "progress": 0}
