"""The flags that the commands share with the pytest plugin."""

from typing import Any

import typer

from mcp_sparring.options import OPTIONS


def flag(name: str) -> Any:
    [option] = (option for option in OPTIONS if option.name == name)
    return typer.Option(f"--{name}", metavar=option.placeholder, help=option.help, show_default=False)
