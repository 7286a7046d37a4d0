"""Which parts of a setting, a command, a URL or a text are secrets."""

import base64
import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

#: The name that a secret went by, and the secret.
Found = tuple[str, str]

_SECRET_WORD = re.compile(
    r"[a-z]*(?:token|secret|password|passwd|passphrase|credential|cookie)s?"
    r"|(?:api|access|secret|private|account|app|auth|master|license)?keys?"
    r"|pass|pwd|pw|pat|sig|signature|auth|authorization|bearer|jwt|creds"
)
#: A name that ends so tells of a secret and does not hold one, as `TOKEN_URL` does.
_ABOUT = re.compile(
    r"url|uri|endpoint|file|path|dir|sock|type|method|name|header|mode|enabled|user|username|host|port"
    r"|provider|domain|scopes?|store|storage|backend|format|prefix|env|var|id|algorithm"
)
_QUANTITY = re.compile(r"max|min|limit|count|size|length|ttl|timeout|budget|expiry|seconds|ms|tokens")
_PLACE_IN_A_LIST = re.compile(r"page|next|progress|continuation|sort|cache|partition|idempotency|public")
_EVERYDAY = re.compile(
    r"true|false|yes|no|on|off|[01]|none|null|auto|default|enabled|disabled|required|optional"
    r"|bearer|basic|oauth2?|string|number|integer|boolean|object|public|private|complete"
    r"|\$\w+|\$\{\w+\}|env:\w+|\[redacted\]",
    re.I,
)
#: For keys of JSON, where `key` and `pageToken` are everyday words.
_FIELD = (
    r"(?:(?:access|refresh|id|auth|api|bearer|session)[-_]?)?token|authorization|cookie|client_assertion"
    r"|[\w-]{0,40}(?:secret|password|passwd|passphrase|(?:api|private|access|secret)[-_]?key)"
)
_IS_FIELD = re.compile(_FIELD, re.I)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|PG[A-Z]+")
_QUOTED_PAIR = re.compile(r"""(["'])([\w-]{1,80})\1\s*:\s*(["'])((?:(?!\3)[^\\]|\\.){1,4096})\3""")
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]{1,80})=("[^"]*"|'[^']*'|\{[^{}]*\}|[^\s;&"']+)""")
_CONNECTION_PAIR = re.compile(r"(?:^|;) *([\w ]{1,40}?) *= *([^;]+)")
#: A challenge begins alike, and has parameters in the place of a credential.
_SCHEME = re.compile(r"\b(Bearer|Basic) (?!(?:realm|scope|error\w*|resource\w*)=)([\w.~+/=-]{8,})")
_URL = re.compile(r"://([^\s/?#\"<>]*)([^\s?#\"<>]*)([^\s\"<>]*)")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15}){0,4}|[A-Z]{1,5})?\d{0,4}")
_RANDOM = re.compile(r"(?=[\w-]*[a-z])(?=[\w-]*[A-Z])(?=(?:[\w-]*?\d){2})[\w-]{24,200}={0,2}", re.ASCII)


def names_a_secret(name: str, value: str) -> bool:
    """For a variable, a header, an option or a parameter of a URL."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not (value and any(map(_SECRET_WORD.fullmatch, words))) or _EVERYDAY.fullmatch(value):
        return False
    return not (
        _ABOUT.fullmatch(words[-1])
        or words[0] in ("no", "skip", "disable")
        or (words[-1] == "auth" and re.fullmatch(r"[a-z]{1,12}", value))
        or (len(words) == 2 and _PLACE_IN_A_LIST.fullmatch(words[0]))
        or (re.fullmatch(r"[\d._]+[a-zA-Z]?", value) and any(map(_QUANTITY.fullmatch, words)))
        or (value.startswith(("/", "./", "~/")) and os.path.exists(os.path.expanduser(value)))
    )


def is_secret_field(key: str, value: str) -> bool:
    """For a key of JSON, or a name in running text."""
    if _IS_FIELD.fullmatch(key):
        is_symbol = key.lower() == "token" and len(value) < 6
        return bool(value) and not is_symbol and not _EVERYDAY.fullmatch(value)
    return bool(_VARIABLE.fullmatch(key)) and names_a_secret(key, value)


def in_setting(name: str, value: str) -> Iterator[Found]:
    if names_a_secret(name, value):
        if "cookie" in name.lower() and "=" in value:
            cookies = re.findall(r"=([^;]+)", value)
            yield from ((name, each) for each in cookies[: 1 if name.lower() == "set-cookie" else None])
        elif scheme := re.fullmatch(r"(?i)(bearer|basic|token|dpop|apikey) +(\S+)", value):
            yield from _after_scheme(name, scheme[1], scheme[2])
        else:
            yield name, value
            yield from ((name, part) for part in re.split(r"[\s,:]+", value) if not _reads_as_words(part))
    elif _RANDOM.fullmatch(value) and not _reads_as_words(value):
        yield name, value
    for url in _URL.finditer(value):
        yield from _in_url(url, given=True)
    pairs = _PAIR.findall(value) + (_CONNECTION_PAIR.findall(value) if ";" in value else [])
    for key, item in pairs:
        if names_a_secret(key, item := item.strip("\"'{} ")):
            yield key, item
    yield from in_text(value)


def in_command(words: Sequence[str]) -> Iterator[Found]:
    for before, word in zip(["", *words], words, strict=False):
        flag = before if re.fullmatch(r"-[\w-]+", before) and not word.startswith("-") else ""
        named = re.fullmatch(r"([\w.-]+)(?:=|: *(?!//))(.*)", word, re.S)
        if named and flag in ("-u", "--user"):
            yield "password", named[2]
        yield from in_setting(flag, word)
        if named:
            yield from in_setting(named[1], named[2])
            yield from in_command([named[2]] if word.startswith("-") else [])
        # One word may be a whole command, as after `sh -c`.
        with contextlib.suppress(ValueError):
            if len(inner := shlex.split(word)) > 1:
                yield from in_command(inner)


def in_text(text: str) -> Iterator[Found]:
    """Only what is plainly called a secret, since this is somebody's data."""
    for _, key, _, written in _QUOTED_PAIR.findall(text):
        if is_secret_field(key, written):
            yield key, written
            with contextlib.suppress(ValueError):
                yield key, json.loads(f'"{written}"')
    for key, written in _PAIR.findall(text) if "=" in text else ():
        value = written.strip("\"'{}")
        # In source code, `token=token` and `password=args.password` hold no secret.
        is_code = written == value and re.fullmatch(r"[A-Za-z_.]+(?:[(\[].*|[,)]+)?", value) and key.islower()
        if is_secret_field(key, value) and not is_code:
            yield key, value
    for scheme, value in _SCHEME.findall(text):
        if not _reads_as_words(value):
            yield from _after_scheme("token", scheme, value)
    for url in _URL.finditer(text):
        yield from _in_url(url, given=False)


def in_json(value: Any) -> Iterator[Found]:
    if isinstance(value, str):
        yield from in_text(value)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and isinstance(item, str) and is_secret_field(key, item):
                yield from in_setting(key, item) if names_a_secret(key, item) else [(key, item)]
            yield from in_json(item)


def _after_scheme(name: str, scheme: str, value: str) -> Iterator[Found]:
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(value, validate=True).decode().partition(":")
            yield name, password or user
            if password.startswith("sparring-"):
                return
    yield name, value


def _in_url(url: re.Match[str], *, given: bool) -> Iterator[Found]:
    """A URL that was `given` leads to the user's own service, so an odd part of it is taken for a key."""
    user, _, password = url[1].rpartition("@")[0].partition(":")
    found = [("password", password), ("token", "" if _reads_as_words(user) else user)]
    segments = url[2].split("/") if given else []
    for before, segment in zip(["", *segments], segments, strict=False):
        named = len(segment) >= 8 and re.fullmatch("token|key|secret", before)
        if named or (len(segment) >= 10 and not _reads_as_words(unquote(segment))):
            found.append(("token", segment))
    for key, value in re.findall(r"[?&#;]([^=&#;?]{1,80})=([^&#]+)", url[3].rstrip("',.)")):
        plain = unquote_plus(value)
        odd = len(plain) >= 8 and not _reads_as_words(plain)
        called_so = names_a_secret(key, plain) or key == "code"
        if called_so and (odd or is_secret_field(key, plain) or (given and len(plain) >= 6)):
            found += [(key, value), (key, plain)]
        elif given and key not in ("state", "code_challenge") and odd and _RANDOM.fullmatch(plain):
            found.append((key, plain))
    for key, value in found:
        if value and not _EVERYDAY.fullmatch(value):
            yield from ((key, value), (key, unquote(value)))


def _reads_as_words(text: str) -> bool:
    """As `my-project-2024` does, and a key does not."""
    return all(_WORDS.fullmatch(piece) for piece in re.split(r"[-_.@ ]", text))
