"""`badge.svg`: the verdict, for a README. It holds no text from the client."""

from mcp_sparring.report.summary import Run
from mcp_sparring.report.text import counted

_LABEL = "MCP client"
_COLOURS = {
    "conformant": "#1a7f37",
    "partly conformant": "#9a6700",
    "not conformant": "#cf222e",
    "undecided": "#6e7781",
    "not run": "#6e7781",
}
_UNSAFE = "#9a6700"
_PADDING = 7


def badge(run: Run) -> str:
    message: str = run.verdict
    colour = _COLOURS[run.verdict]
    if run.verdict == "conformant" and (unsafe := run.failed("safety")):
        message, colour = f"conformant, {counted(unsafe, 'safety failure')}", _UNSAFE
    if run.verdict == "partly conformant":
        message = (
            f"conformant to {len(run.revisions('conformant'))} of {len(run.revision_standings)} revisions"
        )
    left, right = _width(_LABEL), _width(message)
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">
  <title>{_LABEL}: {message}</title>
  <clipPath id="round"><rect width="{left + right}" height="20" rx="3"/></clipPath>
  <g clip-path="url(#round)">
    <rect width="{left}" height="20" fill="#444c56"/>
    <rect x="{left}" width="{right}" height="20" fill="{colour}"/>
  </g>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
    <text x="{_PADDING}" y="14" textLength="{left - 2 * _PADDING}">{_LABEL}</text>
    <text x="{left + _PADDING}" y="14" textLength="{right - 2 * _PADDING}">{message}</text>
  </g>
</svg>
"""


def _width(text: str) -> int:
    # A mean glyph width is enough: textLength makes the text fit in any font.
    return round(6.1 * len(text)) + 2 * _PADDING
