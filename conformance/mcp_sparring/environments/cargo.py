"""Rust clients. The adapter's crate is copied into the cache, and built there."""

import re
import shutil
import tomllib
from glob import glob
from pathlib import Path
from typing import Any

from filelock import FileLock

from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.cache import cache_root, fingerprint, installed, require_program, run_installer
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.errors import UsageError

# To Cargo, a shorter version means the newest that starts so, which would go stale in the cache.
_EXACT = r"\d+\.\d+\.\d+[\w.+-]*"


def launch(wanted: Wanted) -> Launch:
    """A bundled adapter. Its one setting is `oldest`, the first release that it compiles with."""
    client, checkout = wanted.client, wanted.environment
    _refuse_vague_versions(wanted)
    sources = [client.folder / "Cargo.toml", *sorted(client.folder.glob("src/*.rs"))]
    label = f"{client.name} from {checkout.name}" if checkout else wanted.label
    crate = _crate_in(checkout, client.package) if checkout else None
    key = [fingerprint(sources), *sorted(wanted.pins)]
    if crate:
        key += [str(crate), fingerprint([crate / "Cargo.toml", *crate.glob("src/**/*.rs")])]

    def build(folder: Path) -> None:
        program = require_program("cargo", client.name, "Install Rust: https://rustup.rs")

        def cargo(*arguments: str | Path, failure: str) -> None:
            run_installer([program, *arguments], cwd=folder, failure=failure)

        (folder / "src").mkdir()
        for source in sources:
            shutil.copy(source, folder / source.relative_to(client.folder))
        failure = f"Could not install {label}. Check that the release exists."
        origin = [client.package, f"--path={crate}"] if crate else [f"{client.package}@={wanted.release}"]
        too_old = f"Its adapter needs {client.settings['oldest']} or later."
        cargo("add", *origin, failure=f"{failure} {too_old}")
        cargo("generate-lockfile", failure=f"{failure} {too_old}")
        for name, _, version in (pin.partition("@") for pin in wanted.pins):
            conflict = (
                f"Could not install {label} with {name}@{version}. It must be a crate that the client uses."
            )
            cargo("update", name, "--precise", version, failure=conflict)
        # Releases share what they have compiled. Cargo's own lock ends before it copies the program out.
        shared = cache_root() / "cargo-target"
        with FileLock(f"{shared}.lock"):
            # Cargo goes by the time of a file, and may have built another adapter since these were copied.
            (folder / "src/main.rs").touch()
            options = ["--path=.", "--root=.", "--debug", "--locked", "--no-track", f"--target-dir={shared}"]
            cargo("install", *options, failure=f"Could not compile {label}. {too_old}")

    def is_right(folder: Path) -> bool:
        locked = _toml(folder / "Cargo.lock").get("package", [])
        return bool(crate) or (client.package, wanted.release) in [(p["name"], p["version"]) for p in locked]

    folder = installed(label, key, build, wanted.progress, is_right)
    return Launch([str(folder / "bin/adapter"), "checkout" if crate else wanted.release])


def _refuse_vague_versions(wanted: Wanted) -> None:
    client = wanted.client
    if not re.fullmatch(_EXACT, wanted.release):
        raise UsageError(f"{wanted.label} needs a whole version, such as {client.name}@{client.release}.")
    for pin in wanted.pins:
        if not re.fullmatch(rf"[\w-]+@{_EXACT}", pin):
            raise UsageError(f"--with takes a crate and its version, such as sse-stream@0.2.1, not {pin!r}.")
        if pin.startswith(f"{client.package}@"):
            raise UsageError(
                f"--with cannot choose the release of {client.package}. Use {client.name}@VERSION."
            )


def _crate_in(checkout: Path, name: str) -> Path:
    """The crate's own folder, which may be a member of the workspace that the user has named."""
    members = _toml(checkout / "Cargo.toml").get("workspace", {}).get("members", [])
    for folder in [
        checkout,
        *(checkout / path for each in members for path in glob(each, root_dir=checkout)),
    ]:
        if _toml(folder / "Cargo.toml").get("package", {}).get("name") == name:
            return folder
    raise UsageError(f"--client-env names {checkout}, which has no Cargo.toml for the crate {name}.")


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig", errors="replace")) if file.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None
