"""Bare clients for each transport. They do only what a test tells them, and show it every byte."""

import contextlib
import http.client
import itertools
import json
import queue
import re
import socket
import subprocess
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from mcp_sparring_mock.revisions import LEGACY, META, MODERN

PATIENCE = 20
POST_HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


@dataclass(frozen=True)
class End:
    """stdout or a response has ended."""

    how: str


def parse_events(stream):
    """The complete events of an event stream, as the HTML standard reads it."""
    events, fields = [], {}
    for line in re.split(r"\r\n|\r|\n", stream.decode("utf-8-sig", errors="replace"))[:-1]:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            events += [fields] if "data" in fields else []
            fields = {}
        elif name:
            fields[name] = f"{fields[name]}\n{value}" if name == "data" and name in fields else value
    return events


class Peer:
    def __init__(self, server, revision=LEGACY):
        self.server, self.revision = server, revision
        self.capabilities = {"elicitation": {}, "sampling": {}, "roots": {}}
        self.inbox = queue.Queue()
        #: Every read that carried messages, as it arrived.
        self.chunks = []
        self._ids = itertools.count(1)

    def open(self):
        if self.revision != MODERN:
            about = {"name": "peer", "version": "1"}
            self.greeting = self.ask(
                "initialize", protocolVersion=self.revision, capabilities=self.capabilities, clientInfo=about
            )
            self.notify("notifications/initialized")
        self.chunks.clear()
        return self

    def message(self, method, **params):
        if self.revision == MODERN:
            meta = {f"{META}protocolVersion": MODERN, f"{META}clientCapabilities": self.capabilities}
            params["_meta"] = meta | params.get("_meta", {})
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def request(self, method, /, **params):
        body = self.message(method, **params)
        self.send(body)
        return body["id"]

    def notify(self, method, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def answer(self, request, result):
        self.send({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def ask(self, method, /, **params):
        self.request(method, **params)
        return self.read()

    def call(self, name="t", **params):
        return self.ask("tools/call", name=name, **params)

    def read_raw(self):
        return self.inbox.get(timeout=PATIENCE)

    def read(self):
        found = self.read_raw()
        return found if isinstance(found, End) else json.loads(found)

    def is_quiet(self):
        """A later request is answered, and nothing comes before its answer."""
        return self.request("tools/list") == self.read()["id"]

    def _in_background(self, work, *arguments):
        threading.Thread(target=work, args=arguments, daemon=True).start()


class StdioPeer(Peer):
    def __init__(self, server, revision=LEGACY, *, reading=True, **options):
        super().__init__(server, revision)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(getattr(server, "argv", server), bufsize=0, **pipes | options)
        if reading:
            self.start_reading()

    def start_reading(self):
        self._in_background(self._read_lines)

    def send(self, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.process.stdin.write(data + b"\n")

    def _read_lines(self):
        rest = b""
        with self.process.stdout as stdout:
            while chunk := stdout.read(1 << 20):
                self.chunks.append(chunk)
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    self.inbox.put(line)
        if rest:
            self.inbox.put(rest)
        self.inbox.put(End("eof"))

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stderr.close()


class HttpPeer(Peer):
    def __init__(self, server, revision=LEGACY):
        super().__init__(server, revision)
        self.target = urlsplit(server.url).path
        self.headers = {}
        #: The responses to requests and GETs, once their heads have come.
        self.responses = []
        self.events = []
        self._sockets = []

    def start(self, verb, body=None, headers=None, target=None):
        """Send an HTTP request. Null takes a header away."""
        all_headers = POST_HEADERS | self.headers | self._mirrored(body) | (headers or {})
        connection = http.client.HTTPConnection(urlsplit(self.server.url).netloc, timeout=PATIENCE)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        given = {name: value for name, value in all_headers.items() if value is not None}
        connection.request(verb, target or self.target, data, given)
        self._sockets.append(connection.sock)
        return connection

    def fetch(self, verb, body=None, headers=None, target=None):
        response = self.start(verb, body, headers, target).getresponse()
        response.body = response.read()
        return response

    def send(self, body):
        if isinstance(body, dict) and not {"id", "method"} <= body.keys():
            assert self.fetch("POST", body).status == 202
        else:
            self._in_background(self._read_response, self.start("POST", body))

    def listen(self, **headers):
        """Open a GET stream, and return once the server has."""
        streams = len(self.server.journal.events("stream"))
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self._in_background(self._read_response, self.start("GET", headers=headers), True)
        self.server.journal.wait_for(lambda: len(self.server.journal.events("stream")) > streams)

    def hang_up(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    close = hang_up

    def _mirrored(self, body):
        if self.revision != MODERN or not isinstance(body, dict):
            return {}
        name = body["params"].get("name", body["params"].get("uri"))
        return {"mcp-protocol-version": MODERN, "mcp-method": body["method"], "mcp-name": name}

    def _read_response(self, connection, is_get=False):
        data, seen, before = b"", 0, len(self.events)
        try:
            response = connection.getresponse()
            self.responses.append(response)
            if session := response.getheader("mcp-session-id"):
                self.headers = {"mcp-session-id": session}
            streaming = response.getheader("content-type") == "text/event-stream"
            while chunk := response.read1(1 << 20):
                self.chunks.append(chunk)
                data += chunk
                for event in parse_events(data)[seen:] if streaming else []:
                    seen += 1
                    self._take(event)
        except (OSError, ValueError, AttributeError, http.client.HTTPException) as error:
            return self.inbox.put(End("reset" if type(error) is ConnectionResetError else "dropped"))
        if data and not streaming:
            self.inbox.put(data)
        if response.length:
            self.inbox.put(End("dropped"))
        elif streaming and (is_get or not any('"id"' in e["data"] for e in self.events[before:])):
            self.inbox.put(End("finished"))
        return None

    def _take(self, event):
        self.events.append(event)
        if event["data"]:
            self.inbox.put(event["data"].encode())


class SsePeer(HttpPeer):
    def __init__(self, server, revision=LEGACY):
        super().__init__(server, revision)
        self.listen()
        self.target = self.read_raw().decode()


PEERS = {"stdio": StdioPeer, "http": HttpPeer, "sse": SsePeer}


def text_of(response):
    return response["result"]["content"][0]["text"]
