"""What the user asked for."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path

from mcp_sparring.driver.launch import Launch
from mcp_sparring.errors import UsageError


@dataclass(frozen=True)
class Settings:
    """Each field is a flag of `run`, `--mcp-FLAG` of pytest, and `mcp_FLAG` in pytest's configuration."""

    client: str | None = None
    client_command: str | None = None
    client_env: str | None = None
    with_: list[str] = field(default_factory=list)
    option: list[str] = field(default_factory=list)
    profile: str | None = None
    policy: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    patience: str | None = None
    only: list[str] = field(default_factory=list)
    level: list[str] = field(default_factory=list)
    revision: list[str] = field(default_factory=list)
    shuffle: str | None = None
    known_failures: str | None = None
    write_known_failures: str | None = None
    freeze_policies: str | None = None
    report_dir: str | None = None

    def flags(self, prefix: str = "--") -> list[str]:
        words = []
        for known in fields(self):
            value = getattr(self, known.name)
            for each in value if isinstance(value, list) else [] if value is None else [value]:
                words += [prefix + known.name.rstrip("_").replace("_", "-"), each]
        return words

    def command(self) -> str:
        return shlex.join(["mcp-sparring", "run", *self.flags()])

    def rerun(self, *case_ids: str) -> str:
        """The command that runs just these cases in the same way."""
        kept = (
            "client",
            "client_command",
            "client_env",
            "with_",
            "option",
            "profile",
            "policy",
            "checks",
            "patience",
        )
        return Settings(**{name: getattr(self, name) for name in kept}, only=list(case_ids)).command()

    @property
    def patience_seconds(self) -> float:
        try:
            seconds = float(self.patience or 3)
        except ValueError:
            seconds = 0
        if not 0 < seconds <= 3600:
            raise UsageError(f"--patience takes seconds, above 0 and up to 3600, not {self.patience!r}.")
        return seconds

    def launch(self, progress: Callable[[str], None]) -> Launch:
        """How to start the adapter. This installs the client if need be."""
        if bool(self.client) == bool(self.client_command):
            raise UsageError("Give either --client, such as --client python-sdk, or --client-command.")
        if self.client:
            from mcp_sparring.environments import resolve

            environment = Path(self.client_env) if self.client_env else None
            return resolve(self.client, extra=self.with_, environment=environment, progress=progress)
        if self.with_ or self.client_env:
            raise UsageError("--with and --client-env go with --client, not with --client-command.")
        try:
            argv = shlex.split(self.client_command or "")
        except ValueError as error:
            raise UsageError(f"--client-command {self.client_command!r} cannot be split: {error}.") from None
        if not argv:
            raise UsageError("--client-command is empty.")
        return Launch(argv, cwd=os.getcwd())


def pairs(flag: str, given: list[str]) -> dict[str, str]:
    """The `KEY=VALUE` words of a flag."""
    split = [word.partition("=") for word in given]
    for key, equals, _ in split:
        if not equals:
            raise UsageError(f"{flag} takes KEY=VALUE, not {key!r}.")
    return {key.strip(): value.strip() for key, _, value in split}
