"""Go clients. The adapter's sources become a module in the cache, and are built there."""

import re
import shutil
from pathlib import Path

from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.cache import fingerprint, installed, require_program, run_installer
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.errors import UsageError

# A workspace above the cache, or a user's -mod=vendor, must not decide what is built.
_ENV = {"GO111MODULE": "on", "GOWORK": "off", "GOFLAGS": "-mod=mod -buildvcs=false"}
# To Go, a shorter version means the newest that starts so, which would go stale in the cache.
_EXACT = r"\d+\.\d+\.\d+\S*"


def launch(wanted: Wanted) -> Launch:
    """A bundled adapter. Its one setting is `oldest`, the first release that it compiles with."""
    client, checkout = wanted.client, wanted.environment
    if not re.fullmatch(_EXACT, wanted.release):
        raise UsageError(f"{wanted.label} needs a whole version, such as {client.name}@{client.release}.")
    for pin in wanted.pins:
        if not re.fullmatch(rf"[^@\s]+@v{_EXACT}", pin):
            raise UsageError(
                f"--with takes a Go module and its version, such as golang.org/x/oauth2@v0.35.0, not {pin!r}."
            )
    sources = sorted(client.folder.glob("*.go"))
    label = f"{client.name} from {checkout.name}" if checkout else wanted.label
    key = [fingerprint(sources), *sorted(wanted.pins)]
    if checkout:
        key += [str(checkout), fingerprint(_checkout_files(checkout, client.package))]

    def build(folder: Path) -> None:
        program = require_program("go", client.name, "Install Go: https://go.dev/doc/install")

        def go(*arguments: str, failure: str = f"Could not install {label}.") -> None:
            run_installer([program, *arguments], cwd=folder, failure=failure, env=_ENV)

        for source in sources:
            shutil.copy(source, folder)
        go("mod", "init", "adapter")
        if checkout:
            # A link, because `go mod edit` reads an @ in a path as the start of a version.
            (folder / "checkout").symlink_to(checkout)
            go("mod", "edit", f"-replace={client.package}=./checkout")
        else:
            go(
                "get",
                f"{client.package}@v{wanted.release}",
                *wanted.pins,
                failure=f"Could not install {label}. "
                "Check that the release exists and that --with does not conflict with it.",
            )
        go(
            "build",
            "-o=adapter",
            failure=f"Could not compile {label}. Its adapter needs {client.settings['oldest']} or later.",
        )

    def is_right(folder: Path) -> bool:
        required = rf"\s{re.escape(f'{client.package} v{wanted.release}')}\s"
        manifest = folder / "go.mod"
        return bool(
            checkout or (manifest.is_file() and re.search(required, manifest.read_text(encoding="utf-8")))
        )

    return Launch([str(installed(label, key, build, wanted.progress, is_right) / "adapter")])


def _checkout_files(checkout: Path, module: str) -> list[Path]:
    manifest = checkout / "go.mod"
    declared = manifest.read_text(encoding="utf-8", errors="replace") if manifest.is_file() else ""
    if not re.search(rf'^module\s+"?{re.escape(module)}"?(\s|$)', declared, re.MULTILINE):
        raise UsageError(f"--client-env names {checkout}, which has no go.mod for the module {module}.")
    return [manifest, *filter(Path.is_file, checkout.rglob("*.go"))]
