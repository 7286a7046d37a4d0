import asyncio
import os
import shlex
from urllib.parse import urlsplit

from reference.auth.discovery import Discovery
from reference.auth.grants import Login
from reference.auth.registration import Registration
from reference.deadlines import within
from reference.errors import AuthError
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


@behaves("login-transport=https", on=Discovery)
class HttpsOnly:
    def check_url(self, url):
        if urlsplit(url).scheme != "https":
            raise AuthError(f"refused the OAuth URL {url}, which is not HTTPS")


@behaves("dynamic-registration=never", on=Registration)
class NeverRegisters:
    async def register(self, authority):
        raise AuthError("no client id was given")


@behaves("forged-redirect=waits", on=Login)
class WaitsForTheRealRedirect:
    async def run(self, scopes):
        try:
            return await super().run(scopes)
        except AuthError:
            await asyncio.Event().wait()
