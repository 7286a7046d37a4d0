"""What the user asked for."""

import contextlib
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mcp_sparring.driver.launch import Launch
from mcp_sparring.errors import UsageError
from mcp_sparring.options import OPTIONS

#: What names the client, and what else bears on a case's verdict.
CLIENT_FIELDS = ("client", "client_command")
_RERUN_FIELDS = (*CLIENT_FIELDS, "client_env", "with_", "option", "profile", "policy", "checks", "patience")


@dataclass(frozen=True)
class Settings:
    """The values of `OPTIONS`."""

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
    #: The folder of the configuration file that names the client, where that is not the current one.
    client_folder: str | None = None

    def flags(self) -> list[str]:
        words = []
        for option in OPTIONS:
            # As a flag, the client would be looked for in the wrong folder. `run` finds it as it was found.
            if self.client_folder and option.field in CLIENT_FIELDS:
                continue
            value = getattr(self, option.field)
            for each in value if option.repeats else filter(None, [value]):
                words += [f"--{option.name}", each]
        return words

    def command(self) -> str:
        return shlex.join(["mcp-sparring", "run", *self.flags()])

    def rerun(self, *case_ids: str) -> str:
        """The command that runs just these cases in the same way."""
        kept = {name: getattr(self, name) for name in _RERUN_FIELDS}
        return Settings(**kept, only=list(case_ids), client_folder=self.client_folder).command()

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
        if self.client and self.client_command:
            raise UsageError("Give either --client or --client-command, not both.")
        if not (self.client or self.client_command):
            raise UsageError(
                "Name a client, as in --client python-sdk. `mcp-sparring list clients` shows the bundled "
                "ones, and `mcp-sparring adapter new` starts an adapter for your own."
            )
        folder = self.client_folder or os.getcwd()
        if self.client:
            from mcp_sparring.environments import resolve

            environment = Path(self.client_env).expanduser().absolute() if self.client_env else None
            with contextlib.chdir(folder):
                return resolve(self.client, extra=self.with_, environment=environment, progress=progress)
        if self.with_ or self.client_env:
            raise UsageError("--with and --client-env go with --client, not with --client-command.")
        try:
            argv = shlex.split(self.client_command or "")
        except ValueError as error:
            raise UsageError(f"--client-command {self.client_command!r} cannot be split: {error}.") from None
        if not argv:
            raise UsageError("--client-command is empty.")
        return Launch(argv, cwd=folder)


def pairs(flag: str, given: list[str]) -> dict[str, str]:
    """The `KEY=VALUE` words of a flag."""
    split = [word.partition("=") for word in given]
    for key, equals, _ in split:
        if not equals:
            raise UsageError(f"{flag} takes KEY=VALUE, not {key!r}.")
    return {key.strip(): value.strip() for key, _, value in split}
