"""Reports that no client produced, for testing the views."""

import random

from mcp_sparring import Problem
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.result import Clause, Result, Step

#: Markup of every view, terminal codes, a direction override, a NUL and half a surrogate pair.
ODD = (
    '</script></title></pre>"><img src=x onerror="document.title=1"> ]]> &amp; {{ 7*7 }} | `tick` ``` '
    "**bold** [link](http://a.test) www.a.test @name #1 $x$ \\| \x1b[2J\x00\u202e\ud800\r\n# heading\n---\né"
)
FAMILIES = [
    "messages",
    "handshake",
    "pagination",
    "naming",
    "nulls",
    "schemas",
    "results",
    "stdio",
    "http",
    "oversized",
    "redirects",
    "oauth",
    "token-cache",
    "secrets",
    "lifecycle",
    "cancellation",
    "caching",
    "features",
]


def result(check, outcome="passed", level="must", transport="stdio", revision="2025-11-25", **more):
    case = f"{check}[{transport}-{revision}]"
    return Result(
        id=case, check=check, level=level, transport=transport, revision=revision, outcome=outcome, **more
    )


def failure(check="pagination/cursor", level="must", **more):
    evidence = {
        "message": "The cursor came back changed.",
        "description": "The server hands out odd cursors. The client must return `nextCursor` unchanged.",
        "expected": '"a b+c"',
        "actual": '"a%20b%2Bc"',
        "clauses": [
            Clause(
                id="page-opaque",
                keyword="MUST",
                text="A client MUST return a cursor unchanged.",
                url="https://spec.test/page",
            )
        ],
        "journal": [
            Step(seconds=0.0, server="", sender="caller", text="list_tools"),
            Step(seconds=0.01, server="main", sender="note", text="launched"),
            Step(seconds=0.02, server="main", sender="client", text="tools/list {}"),
            Step(seconds=0.03, server="main", sender="server", text='{"nextCursor": "a b+c"}', provokes=True),
            Step(seconds=0.04, server="other", sender="client", text='{"cursor": "a%20b%2Bc"}', marked=True),
        ],
        "stderr": "\x1b[31mWARNING\x1b[0m unknown cursor\n",
        "rerun": f"mcp-sparring run --client acme --only {check}",
        "serve": "mcp-sparring serve pagination/odd-cursors --stdio",
    }
    return result(check, "failed", level, **evidence | more)


def report(*results, name="acme", version="1.0", form="library", **more):
    return Report(client=Candidate(name=name, version=version, form=form), results=list(results), **more)


def mixed(**more):
    """One check of each outcome."""
    return report(
        failure(),
        result("pagination/cursor", transport="http"),
        failure(
            "stdio/exit",
            "safety",
            message="Still waiting after 3 s.",
            harm="hang",
            journal=[],
            known="Bug 12",
        ),
        result("handshake/version"),
        result("oauth/refresh", "blocked", "should", blocked_by="pagination/cursor[stdio-2025-11-25]"),
        result("oauth/device", "unsupported", message="No device flow."),
        result(
            "nulls/optional",
            "observed",
            "policy",
            policy="nulls",
            trait="forwards",
            trait_means="A null goes to the server.",
        ),
        result("http/reset", "error", "safety", message="The adapter broke."),
        **{"traits": {"nulls": "forwards"}} | more,
    )


def saying(text):
    """A report with that text in every field that holds text."""
    words = dict.fromkeys(["message", "description", "expected", "actual", "reason", "stderr"], text)
    words |= dict.fromkeys(
        ["rerun", "serve", "policy", "trait", "trait_means", "transport", "revision"], text
    )
    words["clauses"] = [Clause(id=text, keyword=text, text=text, url=f"javascript:{text}")]
    words["journal"] = [Step(seconds=0, server=text, sender=who, text=text) for who in ("client", "note")]
    words["problem"] = Problem(text, "leak", text, text)
    return report(
        result(f"{text}/a", "failed", "policy", **words),
        result(f"{text}/b", "failed", known=text, **words),
        result(f"{text}/c", "blocked", blocked_by=text, **words),
        result(f"{text}/d", "observed", "policy", **words),
        result(f"{text}/e", "unsupported", **words),
        name=text,
        version=text,
        stale=[text],
        **{key: {text: text} for key in ["traits", "policies", "options"]},
        **dict.fromkeys(["profile", "command", "suite_version", "started"], text),
    )


def full_size(name):
    """About a thousand cases, of which one in twenty fails."""
    chance = random.Random(name)
    results = []
    for family in FAMILIES:
        for number in range(14):
            check, level = f"{family}/check-{number}", ("must", "safety", "should")[number % 3]
            make = failure if chance.random() < 0.05 else result
            results += [
                make(check, level=level, transport=transport, revision=revision)
                for transport in ("stdio", "http")
                for revision in ("2025-11-25", "2026-07-28")
            ]
    traits = {policy: chance.choice(["forwards", "drops"]) for policy in ("nulls", "unknown-fields")}
    return report(*results, name=name, traits=traits)
