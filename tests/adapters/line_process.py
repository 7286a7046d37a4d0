"""An adapter's process, spoken to line by line with no driver in between."""

import itertools
import json
import subprocess

from mcp_sparring.clients.adapter.wire import Response
from mcp_sparring.clients.messages import Timeouts


class LineProcess:
    def __init__(self, argv, **settings):
        self.popen = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **settings
        )
        self.numbers = itertools.count(1)
        self.lines = []
        #: By event, what makes the answer from its parameters. Other events wait for `take`.
        self.answers = {}

    def send(self, op, client=None, **params):
        request = {"id": next(self.numbers), "op": op, "client": client, "params": params}
        print(json.dumps(request), file=self.popen.stdin, flush=True)
        return request["id"]

    def take(self, **wanted):
        while not (found := [line for line in self.lines if wanted.items() <= line.items()]):
            self.lines.append(line := json.loads(self.popen.stdout.readline()))
            if answer := self.answers.get(line.get("event")):
                self.send("answer", ask=line["ask"], result=answer(line["params"]))
        self.lines.remove(found[0])
        return found[0]

    def response(self, number):
        return Response.model_validate(self.take(id=number))

    def do(self, op, client=None, **params):
        return self.response(self.send(op, client, **params))

    def start_connect(self, *servers, **params):
        client = f"c{next(self.numbers)}"
        settings = {"servers": servers, "revision": "2025-11-25", "timeouts": Timeouts().model_dump()}
        return client, self.send("connect", client, **settings | params)

    def connect(self, *servers, **params):
        client, number = self.start_connect(*servers, **params)
        assert self.response(number).error is None
        return client
