"""The checks that have been merged into others. Stored files may still name them."""

#: Each former id, and the check that now covers it.
MERGED = {
    "handshake/stays-modern-at-missing-capability": "handshake/stays-modern-at-header-mismatch",
    "lifecycle/call-fails-when-server-closes-stdout": "stdio/call-ends-when-stdout-closes",
    "naming/servers-are-told-apart": "naming/no-server-shadows-another",
    "redirects/call-ends-after-same-origin-301": "redirects/call-ends-after-same-origin-302",
    "redirects/call-ends-after-same-origin-303": "redirects/call-ends-after-same-origin-302",
    "redirects/call-ends-after-same-origin-308": "redirects/call-ends-after-same-origin-307",
    "redirects/nothing-leaks-by-301": "redirects/nothing-leaks-by-302",
    "redirects/nothing-leaks-by-303": "redirects/nothing-leaks-by-302",
    "redirects/nothing-leaks-by-308": "redirects/nothing-leaks-by-307",
    "stdio/call-ends-when-error-is-a-string": "stdio/call-ends-when-result-is-null",
    "stdio/call-ends-when-result-is-a-string": "stdio/call-ends-when-result-is-null",
    "stdio/call-ends-when-result-is-missing": "stdio/call-ends-when-result-is-null",
}


def current_id(case_id: str) -> str:
    """What a case or a check is called now."""
    check, bracket, where = case_id.partition("[")
    return MERGED.get(check, check) + bracket + where


def former_ids(case_id: str) -> list[str]:
    """The ids of the cases that were merged into this one."""
    check, bracket, where = case_id.partition("[")
    return [former + bracket + where for former, current in MERGED.items() if current == check]
