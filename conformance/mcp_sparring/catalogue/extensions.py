"""The extensions of the protocol. Each is a feature that a client declares, and has a verdict of its own."""

from dataclasses import dataclass
from typing import Literal

from mcp_sparring_mock.revisions import LEGACY, Revision


@dataclass(frozen=True)
class Extension:
    title: str
    status: Literal["stable", "experimental"]
    url: str
    #: The version of its text that the checks rest on: a commit, or a revision.
    version: str


def _in_repository(
    title: str, status: Literal["stable", "experimental"], repository: str, commit: str, file: str
) -> Extension:
    url = f"https://github.com/modelcontextprotocol/{repository}/blob/{commit}/specification/{file}"
    return Extension(title, status, url, f"{repository} {commit}")


FIRST_TASKS = f"tasks-{LEGACY}"
EXTENSIONS = {
    "oauth-jwt": _in_repository(
        "Client credentials with a JWT assertion",
        "stable",
        "ext-auth",
        "15ca394",
        "stable/oauth-client-credentials/2026-07-28/oauth-client-credentials.mdx",
    ),
    "oauth-enterprise": _in_repository(
        "Enterprise-managed authorization",
        "stable",
        "ext-auth",
        "15ca394",
        "stable/enterprise-managed-authorization/2026-07-28/enterprise-managed-authorization.mdx",
    ),
    "oauth-dpop": _in_repository("DPoP", "experimental", "ext-auth", "2718a96", "experimental/dpop.mdx"),
    "oauth-workload": _in_repository(
        "Workload identity federation",
        "experimental",
        "ext-auth",
        "f600c69",
        "experimental/workload-identity-federation.mdx",
    ),
    "tasks": _in_repository("Tasks", "stable", "ext-tasks", "899c1bb", "2026-07-28/tasks.md"),
    FIRST_TASKS: Extension(
        f"Tasks of {LEGACY}",
        "experimental",
        f"https://modelcontextprotocol.io/specification/{LEGACY}/basic/utilities/tasks",
        LEGACY,
    ),
    "skills": _in_repository("Skills", "stable", "ext-skills", "2905a4c", "stable/skills.mdx"),
    "apps": _in_repository("MCP Apps", "stable", "ext-apps", "b76e6d2", "2026-01-26/apps.mdx"),
}


def extension_in(name: str, revision: Revision) -> str:
    """The tasks of 2025-11-25 are another protocol than the extension, though one check may try both."""
    return FIRST_TASKS if (name, revision) == ("tasks", LEGACY) else name
