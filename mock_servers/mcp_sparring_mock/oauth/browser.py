"""A headless browser for logins at the mock: `python -m mcp_sparring_mock.oauth.browser [--wait] URL`.

It follows the login's redirects and fetches the last one, on loopback only. Like a real browser it returns
at once, since some clients listen for the redirect only afterwards. With `--wait` it stays, and its exit
status tells how the login went. It uses the standard library alone, and also runs as a plain file.
"""

import http.client
import ipaddress
import os
import sys
import time
from urllib.parse import parse_qs, urljoin, urlsplit

REFUSAL = "This browser opens HTTP URLs on loopback only, and not"
_MOST_HOPS = 10
#: How long the client may take to start listening.
_LISTEN_TIMEOUT = 10


class BrowserError(Exception):
    """The login did not come back to the client."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def log_in(url: str, ca_file: str | None = None) -> str:
    """Follow an authorization URL, and return the redirect to the client without fetching it."""
    home = ""
    for _ in range(_MOST_HOPS):
        # Some clients open a page of their own first, which leads on to the authorization URL.
        home = home or parse_qs(urlsplit(url).query).get("redirect_uri", [""])[0].partition("?")[0]
        status, location, page = _get(url, ca_file)
        if not (300 <= status < 400 and location):
            raise BrowserError(f"The login stopped at a page with status {status}: {page}")
        url = urljoin(url, location)
        if url.startswith(home) and (home or "redirect_uri" not in parse_qs(urlsplit(url).query)):
            return url
    raise BrowserError(f"The login was still redirecting after {_MOST_HOPS} steps")


def visit(url: str, ca_file: str | None = None) -> None:
    """Log in, and hand the redirect to the client's listener."""
    redirect, deadline = log_in(url, ca_file), time.monotonic() + _LISTEN_TIMEOUT
    while True:
        try:
            _get(redirect, ca_file)
            return
        except BrowserError as error:
            if not isinstance(error.__cause__, ConnectionRefusedError) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _get(url: str, ca_file: str | None) -> tuple[int, str | None, str]:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not is_loopback(parts.hostname):
        raise BrowserError(f"{REFUSAL} {url}")
    host = parts.hostname or ""
    if parts.scheme == "https":
        import ssl

        trust = ssl.create_default_context(cafile=ca_file)
        connection: http.client.HTTPConnection = http.client.HTTPSConnection(
            host, parts.port or 443, context=trust
        )
    else:
        connection = http.client.HTTPConnection(host, parts.port or 80)
    try:
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection.request("GET", target.replace(" ", "%20"), headers={"User-Agent": "mcp-sparring-browser"})
        response = connection.getresponse()
        return response.status, response.getheader("location"), response.read(500).decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        raise BrowserError(f"Cannot open {parts.scheme}://{parts.netloc}{parts.path}: {error}") from error
    finally:
        connection.close()


def main(arguments: list[str]) -> int:
    urls = [argument for argument in arguments if argument != "--wait"]
    if len(urls) != 1 or urls[0].startswith("-"):
        print(__doc__, file=sys.stderr)
        return 2
    if "--wait" not in arguments:
        if os.fork():
            return 0
        # Whoever started the browser may be waiting for these to close.
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
    try:
        visit(urls[0])
    except (BrowserError, ValueError) as error:
        print(f"mcp-sparring browser: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
