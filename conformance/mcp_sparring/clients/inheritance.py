"""The user's variables that code from a registry may see: a downloaded client, and its install."""

import contextlib
import os
import re
from pathlib import Path

#: Names further variables, with commas between them.
PASSED = "MCP_SPARRING_PASS_ENV"

_ANY_PROGRAM = (
    r"PATH|LANG|LANGUAGE|LC_[A-Z]+|LOCPATH|TZ|TZDIR|TERM|NO_COLOR|USER|LOGNAME|SHELL|CI"
    r"|(?:LD|DYLD|DYLD_FALLBACK)_LIBRARY_PATH|NIX_LD\w*|OPENSSL_(?:CONF|MODULES)"
    r"|PYTHON(?:HOME|PATH|USERBASE|UTF8|IOENCODING|UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|WARNINGS)"
    r"|NODE_(?:OPTIONS|PATH|ICU_DATA)|JAVA_HOME|GO(?:ROOT|MAXPROCS|DEBUG|MEMLIMIT)"
)
_ANY_INSTALLER = (
    r"HOME|TMPDIR|XDG_\w+|(?i:(?:https?|all|no)_proxy)|\w*SSL_CERT_(?:FILE|DIR)|\w+_CA_(?:BUNDLE|CERTS)"
    r"|NETRC|GIT_SSL_\w+|GIT_SSH(?:_COMMAND)?|SSH_AUTH_SOCK"
    r"|(?:ASDF|MISE|VOLTA|NVM|FNM|NODENV|PYENV|GOENV|JENV|SDKMAN|CARGO|RUSTUP)_\w*(?:DIR|HOME|ROOT|VERSION)"
    r"|CC|CXX|(?:C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH|SDKROOT|DEVELOPER_DIR|MACOSX_DEPLOYMENT_TARGET"
)
#: An installer's own settings, which may hold the login to a private registry.
_SETTINGS = {
    "uv": r"UV_(?!PUBLISH_)\w+|PIP_\w+",
    "npm": r"(?i:npm_config_.+)|COREPACK_\w+",
    "go": r"GO(?!OGLE)[A-Z0-9]+|CGO_\w+",
    # CARGO_REGISTRY_TOKEN only publishes.
    "cargo": r"CARGO_(?!REGISTRY_TOKEN$)\w+|RUSTUP_\w+|RUSTC(?:_WRAPPER)?|RUSTFLAGS",
    "mvn": r"MAVEN_(?:OPTS|ARGS|CONFIG|HOME)|M2_HOME|JAVA_TOOL_OPTIONS",
}
#: Files of settings that may name variables, and the variable that moves each.
_FILES = {"npm": ("~/.npmrc", "NPM_CONFIG_USERCONFIG"), "mvn": ("~/.m2/settings.xml", "")}


def for_client() -> dict[str, str]:
    return _allowed(_ANY_PROGRAM)


def for_agent() -> dict[str, str]:
    """Only those that the user passes by name."""
    return _allowed()


def for_installer(program: str) -> dict[str, str]:
    """An install may run a package's own code, such as a `setup.py` or a macro."""
    named: list[str] = []
    if program in _FILES:
        usual, moved = _FILES[program]
        file = os.environ.get(moved) or os.environ.get(moved.lower()) or os.path.expanduser(usual)
        with contextlib.suppress(OSError):
            named = re.findall(r"\$\{(?:env\.)?(\w+)\??\}", Path(file).read_text("utf-8", "replace"))
    return _allowed(_ANY_PROGRAM, _ANY_INSTALLER, _SETTINGS.get(program, _ANY_PROGRAM), *named)


def _allowed(*patterns: str) -> dict[str, str]:
    passed = os.environ.get(PASSED, "").replace(",", " ").split()
    allowed = re.compile("|".join(patterns))
    return {name: value for name, value in os.environ.items() if allowed.fullmatch(name) or name in passed}
