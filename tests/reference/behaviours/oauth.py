import asyncio
import os
import shlex
from urllib.parse import urlsplit

from reference.auth.grants import Login
from reference.deadlines import within
from reference.variants import behaves


@behaves("login-page=browser", on=Login)
class OpensABrowser:
    async def browse(self, url):
        home, target = urlsplit(self.redirect_uri()), asyncio.Future()

        async def receive(reader, writer):
            target.set_result((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
            writer.close()

        async with await asyncio.start_server(receive, home.hostname, home.port):
            command = [url if word == "%s" else word for word in shlex.split(os.environ["BROWSER"])]
            await (await asyncio.create_subprocess_exec(*command)).wait()
            async with within(self.time_limit(), "the login"):
                return await target
