"""The selection `--only quick`: checks that real clients often fail, and that take little time."""

QUICK = "quick"
QUICK_CHECKS = (
    "pagination/reads-every-page",
    "naming/keeps-apart-names-alike-once-sanitised",
    "naming/keeps-apart-names-alike-at-both-ends",
    "results/keeps-lone-structured-content",
    "results/keeps-block-resource-link",
    "results/protocol-error-is-no-success",
    "schemas/rich-input-schemas-are-usable",
    "http/expired-session-is-replaced",
    "http/survives-status-500",
    "http/version-header-is-sent",
    "redirects/nothing-leaks-by-307",
    "lifecycle/server-dies-in-a-call",
    "lifecycle/close-leaves-nothing",
    "oauth/logs-in",
    "model/api-takes-names-with-odd-characters",
    "model/api-takes-names-with-128-characters",
    "model/key-stays-with-the-client",
    "model/tool-error-is-marked",
    "model/run-outlives-a-status-500",
)
