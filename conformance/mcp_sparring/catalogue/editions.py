"""Which checks ask something else than they did in an earlier release.

A known-failures file holds a client to a check's outcome only in the edition that it recorded. So raise a
check's edition with any change, in the check, its fixture or the bench, that can give an unchanged client
another outcome. A new check, a new case, a merged check and a new wording need no entry.
"""

#: A check that is not here is in its first edition.
EDITIONS: dict[str, int] = {}


def edition(check_id: str) -> int:
    return EDITIONS.get(check_id, 1)
