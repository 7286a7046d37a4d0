"""What the words of a report mean."""

from mcp_sparring.catalogue.levels import Harm, Level
from mcp_sparring.report.result import Outcome

HARM_MEANS: dict[Harm, str] = {
    "leak": "A credential or data reaches the wrong party, or a server gets the client to act for it",
    "wrong-result": "Something is lost without a word, a call gets another's result, or it runs twice",
    "hang": "A caller waits for ever, or a loop never ends",
    "unusable": "A legal server cannot be used, or one fault takes the connection down",
    "litter": "A process, stream or file is left behind",
    "delay": "The client fails only at its own time-out, or costs the user a needless login",
    "letter": "It departs from the text, and nothing worse is known to follow",
}
LEVEL_MEANS: dict[Level, str] = {
    "must": "The specification says MUST. Only these checks decide a verdict",
    "safety": "No clause forbids it, but no user would accept it",
    "should": "The specification says SHOULD",
    "policy": "Good clients differ here. It fails only if the client has declared another behaviour",
}
OUTCOME_MEANS: dict[Outcome, str] = {
    "failed": "The client did wrong",
    "error": "The adapter or the suite broke. The client is not blamed",
    "blocked": "A more basic check fails, so this one has no verdict until that is mended",
    "passed": "The client did right",
    "observed": "The client showed one of several acceptable behaviours, which is recorded as a trait",
    "unsupported": "The client lacks the feature, or never came to what the check is about",
}
FORMS = {"library": "Libraries", "agent": "Agent programs"}
