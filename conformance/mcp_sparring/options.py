"""The options of a run, for pytest and for the command line. Importing this costs nothing."""

#: Name, placeholder, whether it may be repeated, and help.
OPTIONS = [
    ("client", "SPEC", False, "A bundled client, NAME@VERSION, module:Class or file.py:Class."),
    ("client-command", "CMD", False, "The command of an adapter in any language."),
    ("client-env", "DIR", False, "Your own checkout or environment of a bundled client."),
    ("with", "PACKAGE", True, "Install this beside the client."),
    ("option", "KEY=VALUE", True, "Set an option that the adapter declares."),
    ("profile", "NAME", False, "Declare the policies of a bundled profile or a TOML file."),
    ("policy", "KEY=VALUE", True, "Declare a policy."),
    ("checks", "PATH", True, "A file, folder or module with checks of your own, or saved findings."),
    ("patience", "SECONDS", False, "How long a client may be idle before it counts as hung. Default: 3."),
    ("only", "GLOB", True, "Run the checks or cases that match. Only * is special."),
    ("level", "LEVEL", True, "Run the cases of this level: must, should, safety or policy."),
    ("revision", "REVISION", True, "Run the cases of this revision, or of `all`."),
    ("shuffle", "SEED", False, "Run the cases in a random order."),
    ("known-failures", "FILE", False, "A TOML file of the failures that are accepted."),
    ("write-known-failures", "FILE", False, "Bring that file up to date with this run."),
    ("freeze-policies", "FILE", False, "Write the observed traits as a profile."),
    ("report-dir", "DIR", False, "Write report.json and its views here."),
]
