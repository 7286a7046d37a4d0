"""What the checks of logins make of a client that cannot log in at the mock."""

import pytest

LOGIN, RESTING = "oauth/logs-in[http-2025-11-25]", "oauth/stops-without-pkce-in-oauth[http-2025-11-25]"


@pytest.mark.parametrize(
    ("option", "outcomes"),
    [
        ("behave=login-transport=https", ["unsupported", "unsupported"]),
        ("defect=hangs-after-login", ["failed", "blocked"]),
    ],
)
def test_a_client_that_never_logs_in_passes_no_refusal(user, option, outcomes):
    ran = user.reference(
        "--option", option, "--only", LOGIN, "--only", RESTING, "--patience", "0.3", "-n", "0"
    )
    assert [ran.outcomes[LOGIN], ran.outcomes[RESTING]] == outcomes
