"""Runs a command where loopback is the only network, as every run of a released agent here is. Linux only."""

import os

from mcp_sparring.environments.cache import require_program

_ADVICE = "It comes with util-linux, and `ip` with iproute2."


def offline(argv: list[str]) -> list[str]:
    """The command line that runs `argv` in a network namespace of its own."""
    unshare, ip = (require_program(name, "Running an agent offline", _ADVICE) for name in ("unshare", "ip"))
    as_user = ["--user", "--map-root-user"] if os.geteuid() else []
    return [unshare, *as_user, "--net", "sh", "-c", '"$0" link set lo up && exec "$@"', ip, *argv]
