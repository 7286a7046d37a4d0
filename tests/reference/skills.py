"""Lists a server's skills, and holds their files to the manifest."""

import base64
import hashlib
import re
from urllib.parse import quote

from ruamel.yaml import YAML

from reference.errors import ClientError
from reference.parts import Part

MAIN = "SKILL.md"
FRONT_MATTER = re.compile(r"---\r?\n(.*?)^---\r?$", re.DOTALL | re.MULTILINE)


class Skills(Part):
    def __init__(self, manager):
        self.manager = manager
        self.held = {}

    @property
    def connection(self):
        return self.manager.active()[0]

    async def entries(self):
        return await self.connection.list("skills/list")

    async def list(self):
        self.held = {entry["uri"]: entry for entry in await self.entries()}
        return [*self.held.values()]

    async def get(self, uri):
        return (await self.connection.request("skills/get", {"uri": uri}))["skill"]

    def manifest(self, entry):
        """None for a dynamic skill."""
        if entry.get("resources") == "dynamic":
            return None
        if not isinstance(entry.get("resources"), list):
            raise ClientError(f"the entry of {entry['uri']} has no manifest")
        return {line["uri"]: line for line in entry["resources"]}

    async def fetch(self, uri):
        [content] = (await self.connection.request("resources/read", {"uri": uri}))["contents"]
        return content["text"].encode() if "text" in content else base64.b64decode(content["blob"])

    async def read(self, uri, path):
        entry = self.held[uri] = self.held.get(uri) or await self.get(uri)
        manifest, file = self.manifest(entry), uri.removesuffix(MAIN) + quote(path)
        if manifest is not None and file not in manifest:
            return await self.on_unlisted(file)
        data = await self.fetch(file)
        if manifest is not None:
            self.verify(manifest[file], data)
        if path == MAIN and not self.is_same(entry["frontmatter"], self.front_matter(data)):
            raise ClientError(f"the front matter of {uri} is not that of its entry")
        return data

    async def on_unlisted(self, file):
        raise ClientError(f"{file} is not in the manifest")

    def has_size(self, line, data):
        return line["size"] == len(data)

    def has_digest(self, line, data):
        return line["digest"] == f"sha256:{hashlib.sha256(data).hexdigest()}"

    def verify(self, line, data):
        if not (self.has_size(line, data) and self.has_digest(line, data)):
            raise ClientError(f"{line['uri']} is not the file that the manifest names")

    def front_matter(self, data):
        found = FRONT_MATTER.match(data.decode("utf-8-sig"))
        return found and YAML(typ="safe").load(found[1])

    def is_same(self, promised, found):
        return promised == found
