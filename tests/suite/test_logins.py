"""What the checks of logins make of a client that cannot log in at the mock, or goes on waiting."""

import pytest

LOGIN, RESTING = "oauth/logs-in[http-2025-11-25]", "oauth/stops-without-pkce-in-oauth[http-2025-11-25]"


@pytest.mark.parametrize(
    ("option", "outcomes"),
    [
        ("behave=login-transport=https", ["unsupported", "unsupported"]),
        ("behave=dynamic-registration=never", ["unsupported", "unsupported"]),
        ("defect=hangs-after-login", ["failed", "blocked"]),
    ],
)
def test_a_client_that_never_logs_in_passes_no_refusal(user, option, outcomes):
    ran = user.reference(
        "--option", option, "--only", LOGIN, "--only", RESTING, "--patience", "0.3", "-n", "0"
    )
    assert [ran.outcomes[LOGIN], ran.outcomes[RESTING]] == outcomes


def test_a_client_may_ignore_a_forged_redirect_and_wait_on(user):
    case = "oauth/drops-a-redirect-with-state-wrong[http-2025-11-25]"
    ran = user.reference(
        "--option", "behave=forged-redirect=waits", "--only", case, "--patience", "0.6", "-n", "0"
    )
    assert ran.outcomes[case] == "passed"
