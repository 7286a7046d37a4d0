"""How OAuth compares URLs."""

import re
from urllib.parse import SplitResult, urlsplit

from mcp_sparring_mock.oauth.browser import is_loopback

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _split(url: str) -> SplitResult | None:
    """None unless it is absolute and has no fragment."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return None
    return parts if parts.scheme and "#" not in url else None


def _origin(parts: SplitResult) -> tuple[str, str | None, int | None]:
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)


def covers(resource: str, url: str) -> bool:
    """Whether a resource indicator names that URL or one of its parents. A query must be the URL's own."""
    wide, narrow = _split(resource), _split(url)
    if not (wide and narrow and _origin(wide) == _origin(narrow) and wide.query in ("", narrow.query)):
        return False
    return f"{narrow.path.rstrip('/')}/".startswith(f"{wide.path.rstrip('/')}/")


def is_usable_redirect(uri: str) -> bool:
    """Whether it can stand in a `Location` header."""
    return uri.isascii() and uri.isprintable() and _split(uri) is not None


def is_local_redirect(uri: str) -> bool:
    parts = _split(uri)
    return parts is not None and parts.scheme in _DEFAULT_PORTS and is_loopback(parts.hostname)


def is_safe_redirect(uri: str) -> bool:
    parts = _split(uri)
    return is_local_redirect(uri) or (parts is not None and parts.scheme == "https" and bool(parts.hostname))


def is_same_redirect(registered: str, given: str) -> bool:
    """They must be equal, save for the port on loopback (RFC 8252, section 7.3)."""
    if is_local_redirect(registered) and is_local_redirect(given):
        return _without_port(registered) == _without_port(given)
    return registered == given


def _without_port(uri: str) -> SplitResult:
    parts = urlsplit(uri)
    return parts._replace(netloc=re.sub(r":\d*$", "", parts.netloc).lower())
