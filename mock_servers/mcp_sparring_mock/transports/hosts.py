"""Keeps web pages away from a server on this machine, also those that rebind their name to its address."""

import ipaddress
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers


def foreign(headers: Headers, allowed: Collection[str] = (), *, any_host: bool = False) -> str | None:
    """Why the request is refused, if its `Host` or `Origin` is neither loopback nor `allowed`."""
    named = [("Origin", each, each) for each in headers.getlist("origin")]
    named += [] if any_host else [("Host", each, f"//{each}") for each in headers.getlist("host")]
    for header, written, url in named:
        name = hostname(url)
        if not (is_loopback(name) or (name and name in allowed)):
            return f"{header} {written} is not allowed"
    return None


@lru_cache
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
