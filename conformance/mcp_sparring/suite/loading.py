"""Finds the checks of a run: the built-in ones, and those in a user's files, folders and modules."""

import importlib
import importlib.util
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

from mcp_sparring.catalogue import Catalogue
from mcp_sparring.catalogue.checks import BUILT_IN, MADE, Check
from mcp_sparring.errors import UsageError
from mcp_sparring.scripted.cases import read_case

_SCRIPTS = (".yaml", ".yml", ".json")


def load_catalogue(own: Sequence[str] = ()) -> Catalogue:
    """The built-in checks, and those of the user's files, folders and modules."""
    return _load(tuple(own))


@cache
def _load(own: tuple[str, ...]) -> Catalogue:
    package = importlib.import_module(BUILT_IN)
    names = [module.name for module in pkgutil.walk_packages(package.__path__, f"{BUILT_IN}.")]
    checks = [check for name in names for check in _checks_of(importlib.import_module(name))]
    for place in own:
        found = _own_checks(place)
        if not found:
            raise UsageError(f"--checks {place} holds no @check, @traffic_rule or script with `calls`.")
        checks += found
    return Catalogue(checks)


def _checks_of(module: ModuleType) -> list[Check]:
    functions = filter(inspect.isfunction, vars(module).values())
    return [check for function in functions for check in getattr(function, MADE, ())]


def case_files(place: Path) -> list[Path]:
    """A script, or those in a folder that have `calls`: the fixtures of a user's checks may lie there too."""
    if not place.is_dir():
        return [place] if place.suffix in _SCRIPTS else []
    scripts = (file for file in sorted(place.iterdir()) if file.suffix in _SCRIPTS and file.is_file())
    return [file for file in scripts if re.search(rb'calls"?\s*:', file.read_bytes())]


def _own_checks(place: str) -> list[Check]:
    path = Path(place)
    if path.is_dir():
        files = sorted([*path.glob("*.py"), *case_files(path)])
        return [check for file in files for check in _own_checks(str(file))]
    if path.suffix in _SCRIPTS:
        return [read_case(path)]
    if path.suffix == ".py" and not path.exists():
        raise UsageError(f"--checks {place}: there is no such file.")
    try:
        return _checks_of(_import_file(path) if path.suffix == ".py" else importlib.import_module(place))
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(path.name)
        ]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise UsageError(
            f"Cannot load the checks in {place}{line}: {type(error).__name__}: {error}"
        ) from None


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"own_checks.{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
