"""The bundled clients. Each is a folder of `adapters` with a `client.toml`."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_ADAPTERS = Path(__file__).parent.parent / "adapters"


@dataclass(frozen=True)
class BundledClient:
    """A client's manifest."""

    name: str
    description: str
    toolchain: str
    package: str
    #: What the bare name installs, and the matrix runs.
    release: str
    folder: Path
    #: Further packages that `release` needs.
    pins: tuple[str, ...] = ()
    profile: str | None = None
    #: The manifest's `[settings]` table, which only its toolchain reads.
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def agent_file(self) -> Path:
        return self.folder / "agent.yaml"

    @property
    def is_agent(self) -> bool:
        return self.agent_file.exists()


@dataclass(frozen=True)
class Wanted:
    """What the user asked of a toolchain. `environment` never comes with `version` or `extra`."""

    client: BundledClient
    version: str | None
    extra: tuple[str, ...]
    environment: Path | None
    progress: Callable[[str], None]

    @property
    def release(self) -> str:
        return self.version or self.client.release

    @property
    def label(self) -> str:
        return f"{self.client.name}@{self.release}"

    @property
    def pins(self) -> tuple[str, ...]:
        """The packages to install beside the client. The user's replace those of the manifest."""
        return self.extra or (self.client.pins if self.release == self.client.release else ())


def bundled() -> dict[str, BundledClient]:
    """Every bundled client by name."""
    clients = {}
    for path in sorted(_ADAPTERS.glob("*/client.toml")):
        manifest = tomllib.loads(path.read_text(encoding="utf-8"))
        manifest["pins"] = tuple(manifest.get("pins", ()))
        clients[manifest["name"]] = BundledClient(folder=path.parent, **manifest)
    return clients
