"""Finds one secret in a text, however a program has spelt it."""

import base64
import os
import re
from collections.abc import Iterator
from functools import cached_property
from html.entities import codepoint2name

Span = tuple[int, int]

#: A shorter text is too likely to stand elsewhere by chance.
SHORTEST = 6
#: This much of a secret's start is no chance, wherever it ends.
_TELLING = 16
#: A longer one is looked for only as it is, since a pattern takes long to compile.
_LONGEST_PATTERN = 1024
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_URL_SAFE = str.maketrans("+/", "-_")
_WORD_START = r"(?:(?<!\w)|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"


class Secret:
    def __init__(self, name: str, value: str) -> None:
        self.name, self.value = name, value
        #: A password such as `postgres` must not spoil a name such as `postgres_query`.
        self.is_word = re.fullmatch(r"[a-z]{1,12}", value) is not None

    def spans(self, text: str) -> Iterator[Span]:
        for spelling in self._spellings:
            if spelling.never_escaped in text or spelling.start in text:
                yield from spelling.spans(text)

    def rest_at_start(self, text: str) -> int:
        """How much of the text's start is the end of the secret."""
        ends = (each.text[at:] for each in self._spellings for at in range(1, len(each.text) - SHORTEST + 1))
        return max((len(end) for end in ends if text.startswith(end)), default=0)

    @cached_property
    def _spellings(self) -> "list[_Spelling]":
        if len(self.value) < SHORTEST:
            after_name = rf"(?i:{re.escape(self.name.lstrip('-'))})[\\\"']*[=: ] ?[\\\"']*"
            before = r"://[^\s/:@]*:" if self.name == "password" else "(?!)"
            return [_Spelling(self.value, f"(?:{after_name}|{before})", r"(?!\w)")]
        plain = _Spelling(self.value, _WORD_START, r"(?!\w)") if self.is_word else _Spelling(self.value)
        data = _bytes(self.value)
        encoded = {data.hex(), data.hex().upper()}
        # Within longer data it may begin at any of three places. Its edges share letters with its neighbours.
        for lead in range(3):
            whole = base64.b64encode(bytes(lead) + data).decode()
            inner = whole[(0, 2, 3)[lead] : (lead + len(data)) * 4 // 3]
            encoded |= {inner, inner.translate(_URL_SAFE)}
        return [plain, *map(_Spelling, encoded)]


class _Spelling:
    """A text in which any sign may be escaped, as in a URL, JSON, HTML, a shell or Python's `repr`."""

    def __init__(self, text: str, before: str = "", after: str = "") -> None:
        self.text, self._before, self._after = text, before, after
        self.start = text[:SHORTEST]
        self.never_escaped = max(re.findall(r"[A-Za-z0-9]+", text[:_LONGEST_PATTERN]), key=len, default="")

    def spans(self, text: str) -> Iterator[Span]:
        if len(self.text) <= _LONGEST_PATTERN and self.never_escaped in text:
            yield from (found.span(1) for found in self._pattern.finditer(text))
        at = -1
        while not self._before and (at := text.find(self.start, at + 1)) >= 0:
            length = len(os.path.commonprefix([self.text, text[at : at + len(self.text)]]))  # noqa: RUF071
            telling = length >= _TELLING and "://" not in self.text
            if telling or length == len(self.text) or text.startswith(("…", "..."), at + length):
                yield at, at + length
                at += length - 1

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # One run of backslashes is one part: a choice for each would take exponential time.
        parts = "".join(map(_any_spelling, re.findall(r"\\+|.", self.text, re.S)))
        return re.compile(f"{self._before}({parts}){self._after}")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _any_spelling(sign: str) -> str:
    if sign.isascii() and sign.isalnum():
        return sign
    if sign[0] == "\\":
        return rf"(?:\\|(?i:%(?:25)*5c)){{1,{len(sign) * 8}}}"
    code, slashes = ord(sign), r"(?:\\|%5c){1,8}"
    units = sign.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = [
        "".join(f"%(?:25)*{byte:02x}" for byte in _bytes(sign)),
        "".join(f"{slashes}u{unit}" for unit in units),
        "".join(f"{slashes}x{byte:02x}" for byte in _bytes(sign)),
        f"{slashes}(?:x{code:02x}|u{code:08x}|{_ESCAPES.get(sign, re.escape(sign))}|%{code:02x})",
        f"&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'apos' if sign == chr(39) else '(?!)')});",
        *{" ": [r"\+|%2b"], "'": [r"""'"'"'|'\\''"""]}.get(sign, []),
    ]
    return f"(?:(?i:{'|'.join(escaped)})|{re.escape(sign)})"
