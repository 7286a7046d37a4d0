"""Several servers: starting, replacing, restarting and closing them."""

import asyncio
import contextlib

from reference.connection import Connection
from reference.errors import ClientError, ConnectFailed
from reference.naming import Naming
from reference.parts import Part, Tasks, log


async def settle(awaitables):
    """Wait for all, then raise the first error."""
    for outcome in await asyncio.gather(*awaitables, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


class Manager(Part):
    def __init__(self, servers):
        self.first_servers = servers
        self.configs = {}
        self.connections = {}
        self.failures = {}
        self.attempts = {}
        self.displaced = []
        self.closing = Tasks()
        self.retiring = Tasks()
        self.naming = self.parts.make(Naming)

    def active(self):
        """In the order of configuration, whichever came up first."""
        return [self.connections[name] for name in self.configs if name in self.connections]

    def connection(self, name):
        if name not in self.connections:
            raise ClientError(f"the server {name} is not connected")
        return self.connections[name]

    def is_starting(self, name):
        return name in self.attempts.values()

    def check_inactive(self, name):
        if name in self.connections or self.is_starting(name):
            raise ClientError(f"the server {name} is active")

    def config_of(self, name):
        if name not in self.configs:
            raise ClientError(f"no server is configured as {name}")
        return self.configs[name]

    def remember(self, server):
        self.naming.check_server_name(server.name, [name for name in self.configs if name != server.name])
        self.configs[server.name] = server

    def is_strict(self, server):
        return server.start != "lenient"

    async def connect(self):
        for server in self.first_servers:
            self.remember(server)
        await self.start_all([server for server in self.first_servers if server.enabled])

    async def start_all(self, servers):
        await settle([self.judge_start(server, self.attempt(server)) for server in servers])

    async def judge_start(self, server, attempt):
        try:
            await attempt
        except ClientError:
            if self.is_strict(server):
                raise

    def attempt(self, server, previous=None):
        """A task, known at once to a close that comes next."""
        task = asyncio.create_task(self.bring_up(server, previous))
        self.attempts[task] = server.name
        task.add_done_callback(self.attempts.pop)
        return task

    async def bring_up(self, server, previous):
        if previous:
            await self.discard(previous)
        candidate = self.parts.make(Connection, server)
        try:
            await candidate.open()
        except BaseException as error:
            await self.discard(candidate)
            if not isinstance(error, Exception):
                raise
            self.on_failure(server, error)
            raise ConnectFailed(server.name, error) from error
        self.install(candidate)

    async def discard(self, connection):
        with contextlib.suppress(Exception):
            await connection.close()

    def on_failure(self, server, error):
        log.info("the server %s failed with %s", server.name, type(error).__name__)
        self.failures[server.name] = error

    def install(self, connection):
        name = connection.server.name
        log.info("the server %s is connected", name)
        self.failures.pop(name, None)
        if name in self.connections:
            self.displace(self.connections[name])
        self.connections[name] = connection

    def displace(self, connection):
        self.displaced.append(connection)
        self.retiring.spawn(self.retire(connection))

    async def retire(self, connection):
        await connection.idle()
        if connection in self.displaced:
            self.displaced.remove(connection)
            self.closing.spawn(connection.close())

    def check_enabled(self, server):
        if not server.enabled:
            raise ClientError(f"the server {server.name} is disabled")

    async def add(self, server):
        self.remember(server)
        self.check_enabled(server)
        await self.attempt(server)

    async def remove(self, name):
        self.config_of(name)
        await self.settle_attempts([task for task, each in self.attempts.items() if each == name])
        self.failures.pop(name, None)
        if connection := self.connections.pop(name, None):
            await asyncio.shield(self.closing.spawn(connection.close()))

    async def restart(self, name):
        server = self.config_of(name)
        self.check_enabled(server)
        await self.attempt(server, self.connections.pop(name, None))

    def configure(self, server):
        self.check_inactive(server.name)
        self.remember(server)
        self.failures.pop(server.name, None)

    async def start(self, name):
        server = self.config_of(name)
        self.check_inactive(name)
        self.check_enabled(server)
        await self.attempt(server)

    def forget(self, name):
        self.check_inactive(name)
        self.configs.pop(name, None)
        self.failures.pop(name, None)

    async def settle_attempts(self, attempts):
        """Drain them: each caller gets its own result."""
        if attempts:
            await asyncio.wait(attempts)

    def take_all(self):
        taken = [*self.connections.values(), *self.displaced]
        self.connections, self.displaced = {}, []
        return taken

    async def disconnect(self):
        await self.settle_attempts([*self.attempts])
        for connection in self.take_all():
            self.closing.spawn(connection.close())
        self.failures.clear()
        await self.closing.wait()

    async def close(self):
        await self.disconnect()

    def state_of(self, name):
        if self.is_starting(name):
            return "connecting"
        if name in self.connections:
            return "failed" if self.connections[name].session.failure else "connected"
        if name in self.failures:
            return "failed"
        return "configured" if self.configs[name].enabled else "disabled"

    def describe_failure(self, error):
        """The error's own text could quote a URL, a command or the server."""
        return {"error": f"the connection failed ({type(error).__name__})", "code": type(error).__name__}

    def status_of(self, name):
        state = self.state_of(name)
        if state != "failed":
            return {"state": state}
        error = self.connections[name].session.failure if name in self.connections else self.failures[name]
        return {"state": state, **self.describe_failure(error)}

    def status(self):
        return {name: self.status_of(name) for name in self.configs}
