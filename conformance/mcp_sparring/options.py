"""The options of a run, for pytest and for the command line. Importing this costs nothing."""

from typing import NamedTuple


class Option(NamedTuple):
    name: str
    placeholder: str
    repeats: bool
    help: str

    @property
    def key(self) -> str:
        """Its name in pytest's configuration."""
        return f"mcp_{self.name.replace('-', '_')}"

    @property
    def field(self) -> str:
        """Its name in `Settings`."""
        return "with_" if self.name == "with" else self.name.replace("-", "_")


OPTIONS = [
    Option("client", "SPEC", False, "A bundled client, NAME@VERSION, module:Class or file.py:Class."),
    Option("client-command", "CMD", False, "The command of an adapter in any language."),
    Option("client-env", "PATH", False, "Your own environment or checkout of the client."),
    Option("with", "PACKAGE", True, "Install this beside the client."),
    Option("option", "KEY=VALUE", True, "Set an option that the adapter declares."),
    Option("profile", "NAME", False, "Declare the policies of a bundled profile or a TOML file."),
    Option("policy", "KEY=VALUE", True, "Declare a policy."),
    Option("checks", "PATH", True, "A file, folder or module with checks of your own, or saved findings."),
    Option("patience", "SECONDS", False, "How long an idle client has until it counts as hung. Default: 3."),
    Option("only", "GLOB", True, "Run the checks or cases that match. Only * is special."),
    Option("level", "LEVEL", True, "Run the cases of this level: must, should, safety or policy."),
    Option("revision", "REVISION", True, "Run the cases of this revision, or of `all`."),
    Option("shuffle", "SEED", False, "Run the cases in a random order."),
    Option("known-failures", "FILE", False, "A TOML file of the failures that are accepted."),
    Option("write-known-failures", "FILE", False, "Write this run's failures there, or update the file."),
    Option("freeze-policies", "FILE", False, "Write the observed traits as a profile."),
    Option("report-dir", "DIR", False, "Write report.json and its views here."),
]
