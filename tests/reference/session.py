"""One conversation with a server: requests, their replies, and what the server starts."""

import asyncio
import contextlib
import itertools

from reference.callbacks import Callbacks
from reference.deadlines import Deadlines
from reference.errors import ClientError, ConnectionLost, RpcError, SessionExpired, StreamBroken, TimedOut
from reference.handshake import META, MODERN, Handshake
from reference.parts import Part, Tasks, log
from reference.progress import Progress


class Session(Part):
    def __init__(self, server, transport, on_notification):
        self.server = server
        self.on_notification = on_notification
        self.revision = None
        self.capabilities = {}
        self.failure = None
        self.pending = {}
        self.serving = {}
        self.ids = itertools.count(1)
        self.tasks = Tasks()
        self.handshake = self.parts.make(Handshake, self)
        self.deadlines = self.parts.make(Deadlines, self)
        self.callbacks = self.parts.make(Callbacks)
        self.progress = self.parts.make(Progress)
        self.transport = transport(self)

    @property
    def modern(self):
        return self.revision in MODERN

    async def open(self, probe=True):
        await self.transport.open()
        await self.handshake.run(probe)

    async def close(self):
        self.lost(ConnectionLost("the client has closed the connection"))
        await self.tasks.cancel()
        await self.transport.close()

    def lost(self, error):
        """The connection is gone, so nobody may go on waiting."""
        self.failure = self.failure or error
        self.fail_pending(self.failure)

    def fail_pending(self, error):
        for request_id in list(self.pending):
            self.fail(request_id, error)

    def fail(self, request_id, error):
        if self.awaits(request_id):
            self.pending[request_id].set_exception(error)

    def awaits(self, request_id):
        return request_id in self.pending and not self.pending[request_id].done()

    def offers(self, capability):
        extensions = self.capabilities.get("extensions")
        return capability in self.capabilities or (
            isinstance(extensions, dict) and META + capability in extensions
        )

    def next_id(self):
        return next(self.ids)

    def build_request(self, method, params):
        params = dict(params or {})
        if self.modern:
            params["_meta"] = {**self.handshake.request_meta(method), **params.get("_meta", {})}
        return {"id": self.next_id(), **self.build_notification(method, params)}

    def build_notification(self, method, params):
        return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})}

    async def notify(self, method, params=None):
        async with self.deadlines.limit(method):
            await self.transport.send(self.build_notification(method, params))

    async def request(self, method, params=None, headers=None):
        """The result. It asks once more only where that cannot run a tool twice."""
        await self.handshake.settled()
        generation = self.handshake.generation
        try:
            return await self.exchange(self.build_request(method, params), headers)
        except ClientError as error:
            if not self.may_resend(method, error):
                raise
            if isinstance(error, SessionExpired):
                await self.handshake.renew(generation)
        return await self.exchange(self.build_request(method, params), headers)

    def may_resend(self, method, error):
        if isinstance(error, StreamBroken):
            return self.modern and method != "tools/call"
        return isinstance(error, SessionExpired)

    async def exchange(self, request, headers=None):
        """Send one request and wait for its result."""
        if self.failure:
            raise self.failure
        log.debug("sending %s", request["method"])
        reply = self.pending[request["id"]] = asyncio.get_running_loop().create_future()
        sending = self.tasks.spawn(self.deliver(request, headers))
        try:
            async with self.deadlines.limit(request["method"]):
                message = await reply
        except (asyncio.CancelledError, TimedOut) as error:
            await self.deadlines.abandon(request, sending, error)
            raise
        finally:
            self.pending.pop(request["id"], None)
            # The server ends a response stream after its reply. This is for one that does not.
            asyncio.get_running_loop().call_later(1, sending.cancel)
        return self.result_of(message)

    async def deliver(self, request, headers):
        try:
            await self.transport.send(request, headers)
        except Exception as error:
            self.fail(request["id"], error)

    def result_of(self, reply):
        if "error" in reply:
            raise RpcError.parse(reply["error"])
        if not isinstance(reply.get("result"), dict):
            raise ClientError("the server's reply has neither a result object nor an error")
        return reply["result"]

    def receive(self, message):
        """Transports call it with each message from the server."""
        if "method" not in message:
            self.on_reply(message)
        elif "id" in message:
            self.on_request(message)
        else:
            params = message.get("params")
            self.on_notice(str(message["method"]), params if isinstance(params, dict) else {})

    def id_of(self, value):
        """`true` equals 1 in Python, and a list is no key."""
        return value if type(value) in (int, str) else None

    def on_reply(self, reply):
        request_id = self.id_of(reply.get("id"))
        if self.awaits(request_id):
            self.pending[request_id].set_result(reply)
        else:
            self.on_stray_reply(reply)

    def on_stray_reply(self, reply):
        log.debug("ignored a reply that nobody waits for")

    def on_notice(self, method, params):
        if method == "notifications/cancelled":
            self.on_cancelled(params)
        elif method == "notifications/progress":
            self.progress.on_progress(params)
        self.on_notification(method, params)

    def on_cancelled(self, params):
        if task := self.serving.get(self.id_of(params.get("requestId"))):
            task.cancel()

    def answers_requests(self):
        return not self.modern

    def on_request(self, request):
        request_id = self.id_of(request["id"])
        if request_id is not None and self.answers_requests():
            task = self.serving[request_id] = self.tasks.spawn(self.serve(request))
            task.add_done_callback(lambda _: self.serving.pop(request_id, None))

    async def serve(self, request):
        try:
            outcome = {"result": await self.answer(request["method"], request.get("params") or {})}
        except Exception as error:
            code = error.code if isinstance(error, RpcError) else -32603
            outcome = {"error": {"code": code, "message": str(error)}}
        with contextlib.suppress(ClientError):
            await self.transport.send(self.build_reply(request, outcome))

    async def answer(self, method, params):
        if method == "ping":
            return {}
        if report := self.progress.first_report(params):
            await self.notify("notifications/progress", report)
        return self.for_its_task(await self.callbacks.answer(method, params), params)

    def for_its_task(self, result, params):
        task = (params.get("_meta") or {}).get(META + "related-task")
        return {**result, "_meta": {META + "related-task": task}} if task else result

    def build_reply(self, request, outcome):
        return {"jsonrpc": "2.0", "id": request["id"], **outcome}
