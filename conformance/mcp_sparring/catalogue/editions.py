"""Which checks ask something else than they did in an earlier release.

A known-failures file holds a client to a check's outcome only in the edition that it recorded. So raise a
check's edition with any change, in the check, its fixture or the bench, that can give an unchanged client
another outcome. A new check, a new case, a merged check and a new wording need no entry.
"""

#: A check that is not here is in its first edition.
EDITIONS: dict[str, int] = {
    "handshake/initialized-follows": 2,
    "http/does-not-wait-for-the-stream-to-end": 2,
    "http/reads-response-with-byte-order-mark": 2,
    "http/reads-response-with-content-type-in-capitals": 2,
    "http/reads-response-with-split-character-in-json": 2,
    "http/reads-stream-with-bare-cr": 2,
    "http/reads-stream-with-bare-data-field": 2,
    "http/reads-stream-with-comments": 2,
    "http/reads-stream-with-content-type-parameters": 2,
    "http/reads-stream-with-crlf": 2,
    "http/reads-stream-with-empty-events": 2,
    "http/reads-stream-with-several-data-lines": 2,
    "http/reads-stream-with-split-character": 2,
    "http/reads-stream-with-split-crlf": 2,
    "http/reads-stream-with-thousands-of-other-events": 2,
    "http/reads-stream-with-unicode-line-separators": 2,
    "http/reads-stream-with-unknown-fields-and-events": 2,
    "stdio/survives-banner": 2,
    "stdio/survives-broken-framing": 2,
    "stdio/survives-deep-nesting": 2,
    "stdio/survives-empty-lines": 2,
    "stdio/survives-invalid-utf8": 2,
    "stdio/survives-other-json": 2,
}


def edition(check_id: str) -> int:
    return EDITIONS.get(check_id, 1)
