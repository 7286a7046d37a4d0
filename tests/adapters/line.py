"""Speaks the adapter protocol by hand, for tests of what lies beneath the driver."""

import itertools
import json
import threading

from mcp_sparring.clients.messages import Connect


class Line:
    """The driver's end of the pipes. A line that is not JSON fails the test."""

    def __init__(self, process):
        self.process, self.ids, self.unread = process, itertools.count(1), []

    def send(self, op, client=None, **params):
        request = {"id": next(self.ids), "op": op, "client": client, "params": params}
        self.process.stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
        self.process.stdin.flush()
        return request["id"]

    def take(self, **wanted):
        while True:
            for message in self.unread:
                if wanted.items() <= message.items():
                    self.unread.remove(message)
                    return message
            watchdog = threading.Timer(60, self.process.kill)
            watchdog.start()
            line = self.process.stdout.readline()
            watchdog.cancel()
            assert line, f"the adapter never sent {wanted}, only {self.unread}"
            self.unread.append(json.loads(line))

    def do(self, op, client=None, **params):
        return self.take(id=self.send(op, client, **params))

    def connect(self, client, server, revision="2025-11-25", **more):
        config = Connect(servers=[{"name": "main", "transport": "http", **server}], revision=revision, **more)
        return self.send("connect", client, **config.model_dump())
