"""The flags that the commands share with the pytest plugin."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from mcp_sparring.settings import OPTIONS

Command = Callable[..., None]
#: They say which client is meant, and where it is.
CLIENT = ("client", "client_command", "client_env", "with_")


def with_flags(*fields: str) -> Callable[[Command], Command]:
    """Give a command these fields of `Settings` as flags, or else all. It takes them as `**flags`."""

    def add(command: Command) -> Command:
        signature, shared = inspect.signature(command), []
        for option in (option for option in OPTIONS if option.field in fields or not fields):
            flag = typer.Option(
                f"--{option.name}", metavar=option.placeholder, help=option.help, show_default=False
            )
            kind: Any = Annotated[list[str] | None, flag] if option.repeats else Annotated[str | None, flag]
            shared.append(
                inspect.Parameter(option.field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            )
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        ordered = sorted([*shared, *own], key=lambda parameter: parameter.kind)
        command.__signature__ = signature.replace(parameters=ordered)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in ordered}
        return command

    return add
