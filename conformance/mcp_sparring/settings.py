"""What a user can ask of a run. Each field is a flag, an option of pytest and a key of its configuration.

Importing this costs nothing, since the plugin does so in every run of pytest.
"""

import os
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mcp_sparring.errors import UsageError

if TYPE_CHECKING:
    from mcp_sparring_mock.redaction import Secrets

DEFAULT_PATIENCE = 3


class Option(NamedTuple):
    #: Its name in `Settings`.
    field: str
    placeholder: str
    help: str
    repeats: bool
    #: It names the client; it bears on a case's verdict in another way; or it only shapes the run.
    bears: Literal["client", "verdict", "run"]
    #: Whether its value is a path. One that `may` be could also name a bundled profile or a module.
    path: Literal["is", "may"] | None

    @property
    def name(self) -> str:
        return self.field.rstrip("_").replace("_", "-")

    @property
    def key(self) -> str:
        """Its name in pytest's configuration."""
        return f"mcp_{self.field.rstrip('_')}"


def _one(placeholder: str, about: str, bears: str = "run", path: str | None = None) -> Any:
    return field(default=None, metadata={"option": (placeholder, about, False, bears, path)})


def _many(placeholder: str, about: str, bears: str = "run", path: str | None = None) -> Any:
    return field(default_factory=list, metadata={"option": (placeholder, about, True, bears, path)})


@dataclass(frozen=True)
class Settings:
    client: str | None = _one(
        "SPEC", "A bundled client, NAME@VERSION, module:Class, file.py:Class or an agent file.", "client"
    )
    client_command: str | None = _one("CMD", "The command of an adapter in any language.", "client")
    client_env: str | None = _one("PATH", "Your own environment or checkout of the client.", "verdict", "is")
    with_: list[str] = _many("PACKAGE", "Install this beside the client.", "verdict")
    option: list[str] = _many("KEY=VALUE", "Set an option that the adapter declares.", "verdict")
    profile: str | None = _one(
        "NAME", "Declare the policies of a bundled profile or a TOML file.", "verdict", "may"
    )
    policy: list[str] = _many("KEY=VALUE", "Declare a policy.", "verdict")
    checks: list[str] = _many(
        "PATH", "A file, folder or module with checks of your own, or saved findings.", "verdict", "may"
    )
    patience: str | None = _one(
        "SECONDS", "How long an idle client has until it counts as hung. Default: 3.", "verdict"
    )
    only: list[str] = _many(
        "GLOB", "Run the checks or cases that match. Only * is special. `quick` gives a first answer."
    )
    level: list[str] = _many("LEVEL", "Run the cases of this level: must, should, safety or policy.")
    revision: list[str] = _many("REVISION", "Run the cases of this revision, or of `all`.")
    shuffle: str | None = _one("SEED", "Run the cases in a random order.")
    known_failures: str | None = _one(
        "FILE", "Accept the failures in this TOML file, and hold the client to its record.", path="is"
    )
    write_known_failures: str | None = _one(
        "FILE", "Write this run's failures and record there, or update the file.", path="is"
    )
    freeze_policies: str | None = _one("FILE", "Write the observed traits as a profile.", path="is")
    report_dir: str | None = _one("DIR", "Write report.json and its views here.", path="is")
    #: The folder of the configuration file that names the client, where that is not the current one.
    client_folder: str | None = None

    def flags(self) -> list[str]:
        words = []
        for option in OPTIONS:
            # As a flag, the client would be looked for in the wrong folder. `run` finds it as it was found.
            if self.client_folder and option.bears == "client":
                continue
            value = getattr(self, option.field)
            for each in value if option.repeats else filter(None, [value]):
                words += [f"--{option.name}", each]
        return words

    @property
    def secrets(self) -> "Secrets":
        """Those of the settings and of the environment."""
        given = filter(None, [self.client_command, *self.with_, *self.option])
        return _secrets(tuple(given), tuple(os.environ.items()))

    def command(self) -> str:
        return self.secrets.command(["mcp-sparring", "run", *self.flags()])

    def for_verdicts(self) -> "Settings":
        """Without all that only shapes the run."""
        kept = {option.field: getattr(self, option.field) for option in OPTIONS if option.bears != "run"}
        return Settings(**kept, client_folder=self.client_folder)

    def rerun(self, *case_ids: str) -> str:
        """The command that runs just these cases in the same way."""
        return replace(self.for_verdicts(), only=list(case_ids)).command()

    @property
    def patience_seconds(self) -> float:
        try:
            seconds = float(self.patience or DEFAULT_PATIENCE)
        except ValueError:
            seconds = 0
        if not 0 < seconds <= 3600:
            raise UsageError(f"--patience takes seconds, above 0 and up to 3600, not {self.patience!r}.")
        return seconds


OPTIONS = [Option(each.name, *each.metadata["option"]) for each in fields(Settings) if each.metadata]


@lru_cache(maxsize=1)
def _secrets(words: tuple[str, ...], environment: tuple[tuple[str, str], ...]) -> "Secrets":
    from mcp_sparring_mock.redaction import Secrets

    secrets = Secrets(dict(environment))
    secrets.learn_command(words)
    return secrets


def pairs(flag: str, given: list[str]) -> dict[str, str]:
    """The `KEY=VALUE` words of a flag."""
    split = [word.partition("=") for word in given]
    for key, equals, _ in split:
        if not equals:
            raise UsageError(f"{flag} takes KEY=VALUE, not {key!r}.")
    return {key.strip(): value.strip() for key, _, value in split}
