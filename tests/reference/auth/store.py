"""Keeps a server's tokens and registration on disk, with the issuer that they came from."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from reference.parts import Part, log


class TokenStore(Part):
    """A file maps server URLs to records of `issuer`, `client` and `tokens`."""

    mode = 0o600

    def __init__(self, url, settings):
        self.url, self.settings = url, settings

    def is_enabled(self):
        return self.settings.get("cache", True)

    def key(self):
        return self.url

    def default_folder(self):
        return Path.home() / ".reference" / "tokens"

    def path(self):
        chosen = self.settings.get("cache_path")
        if chosen and not Path(chosen).is_dir():
            return Path(chosen)
        return (
            Path(chosen or self.default_folder()) / f"{hashlib.sha256(self.key().encode()).hexdigest()}.json"
        )

    def read(self):
        try:
            records = json.loads(self.path().read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            return self.on_corrupt(error)
        return records if isinstance(records, dict) else self.on_corrupt(ValueError("not an object"))

    def on_corrupt(self, error):
        log.warning("the token cache cannot be read, and is ignored")
        return {}

    def load(self):
        record = self.read().get(self.key()) if self.is_enabled() else None
        return record if isinstance(record, dict) else {}

    def save(self, record):
        if self.is_enabled():
            self.write({**self.read(), self.key(): record})

    def write(self, records):
        path = self.path()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(records, file)
        os.chmod(file.name, self.mode)
        os.replace(file.name, path)
