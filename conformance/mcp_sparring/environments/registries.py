"""Where Python packages come from, by the user's settings for uv and pip.

Their other settings, such as overrides, are about their own project, and must not shape a client's release.
"""

import configparser
import json
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import site_config_path, user_config_path

from mcp_sparring.errors import UsageError

_SOURCES = ("index", "index-url", "extra-index-url", "find-links", "no-index")
_SOURCE_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
#: How to reach a registry, and what the user does not trust from one.
_ACCESS = (
    *("index-strategy", "keyring-provider", "allow-insecure-host", "native-tls", "system-certs", "offline"),
    *("http-proxy", "https-proxy", "no-proxy", "cache-dir", "no-cache", "link-mode"),
    *("exclude-newer", "exclude-newer-package", "no-build", "only-binary"),
)
_SHAPING_VARIABLES = (
    *("UV_OVERRIDE", "UV_CONSTRAINT", "UV_BUILD_CONSTRAINT", "UV_EXCLUDE", "UV_RESOLUTION", "UV_PRERELEASE"),
    *("UV_REQUIRE_HASHES", "UV_NO_CONFIG", "UV_CONFIG_FILE", "UV_PROJECT", "UV_WORKING_DIR"),
)
_YES = ("1", "true", "yes", "on")


@dataclass(frozen=True)
class Registries:
    #: The contents of a uv.toml.
    config: dict[str, Any]
    #: What pip's settings add to uv's environment and command line.
    environment: dict[str, str]
    flags: list[str]

    @property
    def isolated(self) -> dict[str, str | None]:
        """Changes to the environment that leave it nothing else to say about an install."""
        return {**dict.fromkeys(_SHAPING_VARIABLES), **self.environment}

    @property
    def key(self) -> str:
        """Another registry may have other files under the same version. A password may change daily."""
        names = (*_SOURCE_VARIABLES, "UV_EXCLUDE_NEWER")
        variables = [self.environment.get(name) or os.environ.get(name) for name in names]
        keys = [table.get(key) for table in _tables(self.config) for key in (*_SOURCES, "exclude-newer")]
        return re.sub(r"//[^/@\s]*@", "//", json.dumps([variables, keys, self.flags], default=str))


def registries() -> Registries:
    """Where uv's settings name a source of packages, pip's sources are not used."""
    config: dict[str, Any] = {}
    for path, table in _uv_files():
        _add(config, table, path.parent)
        if isinstance(table.get("pip"), dict):
            _add(config.setdefault("pip", {}), table["pip"], path.parent)
    pip = _pip_settings()
    environment = {
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": os.path.expanduser(pip.get("cert", "")),
        "SSL_CLIENT_CERT": os.path.expanduser(pip.get("client-cert", "")),
        "ALL_PROXY": pip.get("proxy", ""),
    }
    has_own = any(map(os.environ.get, _SOURCE_VARIABLES)) or any(
        key in table for table in _tables(config) for key in _SOURCES
    )
    if not has_own:
        environment |= {
            "UV_DEFAULT_INDEX": pip.get("index-url", ""),
            "UV_EXTRA_INDEX_URL": " ".join(pip.get("extra-index-url", "").split()),
            "UV_FIND_LINKS": ",".join(_find_links(pip.get("find-links", ""))),
        }
    return Registries(
        config,
        {name: value for name, value in environment.items() if value and not os.environ.get(name)},
        ["--no-index"] if not has_own and pip.get("no-index", "").lower() in _YES else [],
    )


def _find_links(setting: str) -> Iterator[str]:
    """Pip passes over a folder that is not there, and uv would stop at it."""
    for place in map(os.path.expanduser, setting.split()):
        if "://" in place or os.path.exists(place):
            yield _absolute(place, Path.cwd())


def _tables(config: dict[str, Any]) -> list[dict[str, Any]]:
    return [config, config.get("pip", {})]


def _add(config: dict[str, Any], table: dict[str, Any], folder: Path) -> None:
    """As uv merges its files: the earlier value wins, and lists are joined."""
    for key in (key for key in table if key in (*_SOURCES, *_ACCESS)):
        value = _absolute(table[key], folder) if key in (*_SOURCES, "cache-dir") else table[key]
        if isinstance(value, list) and isinstance(config.get(key), list):
            config[key] += value
        else:
            config.setdefault(key, value)


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_absolute(each, folder) for each in value]
    if isinstance(value, dict) and "url" in value:
        return {**value, "url": _absolute(value["url"], folder)}
    return str(folder.absolute() / value) if isinstance(value, str) and "://" not in value else value


def _uv_files() -> Iterator[tuple[Path, dict[str, Any]]]:
    """The project's, the user's and the system's."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        groups = [[Path(named)]]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _YES:
        groups = []
    else:
        here = Path.cwd()
        system = [*os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/etc"]
        groups = [
            [folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")],
            [_config_home() / "uv/uv.toml"],
            [Path(folder, "uv/uv.toml") for folder in system],
        ]
    for paths in groups:
        for path in filter(os.path.isfile, paths):
            try:
                document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except (OSError, ValueError) as error:
                raise UsageError(f"Cannot read uv's settings in {path}: {error}.") from None
            table = document.get("tool", {}).get("uv") if path.name == "pyproject.toml" else document
            if table is not None:
                yield path, table
                break


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE")
    files = [site_config_path("pip") / "pip.conf", Path("/etc/pip.conf")]
    if not (named and os.path.exists(named)):
        files += [folder / "pip.conf" for folder in (Path.home() / ".pip", _config_home() / "pip")]
        files.append(user_config_path("pip") / "pip.conf")
    files += [Path(sys.prefix, "pip.conf"), *([Path(named)] if named else [])]
    parser = configparser.RawConfigParser()
    try:
        parser.read([] if named == os.devnull else files, encoding="utf-8-sig")
    except (configparser.Error, ValueError) as error:
        # Its own message quotes the line, which may hold a password.
        where = getattr(error, "source", "pip.conf")
        raise UsageError(f"Cannot read pip's settings in {where}: {type(error).__name__}.") from None
    found = [
        item for name in ("global", "install") if parser.has_section(name) for item in parser.items(name)
    ]
    found += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.replace("_", "-"): value.strip() for key, value in found if value.strip()}
