"""Faults with skills, and with the tools of an app."""

from reference.catalogue import Catalogue
from reference.defects import defect
from reference.errors import ClientError
from reference.handshake import META, Handshake
from reference.skills import MAIN, Skills


@defect("digest-without-its-prefix", proves=["skills/loads-a-skill"], on=Skills)
class DigestWithoutItsPrefix:
    def has_digest(self, line, data):
        return super().has_digest({"digest": line["digest"].removeprefix("sha256:")}, data)


@defect("only-listed-skills", proves=["skills/loads-an-unlisted-skill"], on=Skills)
class OnlyListedSkills:
    async def get(self, uri):
        raise ClientError(f"no skill is listed as {uri}")


@defect(
    "first-page-of-skills",
    proves=["skills/lists-every-page", "skills/asks-only-a-server-with-skills"],
    on=Skills,
)
class FirstPageOfSkills:
    async def entries(self):
        return (await self.connection.session.request("skills/list"))["skills"]


@defect("skills-by-name", proves=["skills/same-names-stay-apart"], on=Skills)
class SkillsByName:
    async def entries(self):
        return {entry["frontmatter"]["name"]: entry for entry in await super().entries()}.values()


@defect("size-in-characters", proves=["skills/takes-legal-skills"], on=Skills)
class SizeInCharacters:
    def has_size(self, line, data):
        return line["size"] == len(data.decode(errors="replace"))


@defect("limit-is-exclusive", proves=["skills/takes-the-largest-skill"], on=Skills)
class LimitIsExclusive:
    def manifest(self, entry):
        if len(entry["resources"]) >= 512:
            raise ClientError("the skill has too many files")
        return super().manifest(entry)


@defect("listing-reads-the-skills", proves=["skills/listing-fetches-no-file"], on=Skills)
class ListingReadsTheSkills:
    async def list(self):
        entries = await super().list()
        for entry in entries:
            await self.read(entry["uri"], MAIN)
        return entries


@defect("loading-reads-every-file", proves=["skills/loading-fetches-one-file"], on=Skills)
class LoadingReadsEveryFile:
    async def read(self, uri, path):
        data = await super().read(uri, path)
        for file in self.manifest(self.held[uri]):
            await self.fetch(file)
        return data


@defect(
    "digest-unchecked",
    proves=["skills/refuses-a-wrong-digest", "skills/refuses-a-wrong-file-digest"],
    on=Skills,
)
class DigestUnchecked:
    def has_digest(self, line, data):
        return True


@defect("size-unchecked", proves=["skills/refuses-a-wrong-size"], on=Skills)
class SizeUnchecked:
    def has_size(self, line, data):
        return True


@defect("only-the-name-is-compared", proves=["skills/refuses-other-frontmatter-*"], on=Skills)
class OnlyTheNameIsCompared:
    def is_same(self, promised, found):
        return promised["name"] == found["name"]


@defect(
    "no-digest-means-no-check",
    proves=["skills/refuses-an-unlisted-file", "skills/refuses-a-skill-without-a-manifest"],
    on=Skills,
)
class NoDigestMeansNoCheck:
    def manifest(self, entry):
        return super().manifest({"resources": [], **entry})

    async def on_unlisted(self, file):
        return await self.fetch(file)


@defect("skills-by-their-scheme", proves=["skills/scheme-makes-no-skill"], on=Skills)
class SkillsByTheirScheme:
    async def entries(self):
        resources = await self.connection.list("resources/list")
        return [*await super().entries(), *(each for each in resources if each["uri"].startswith("skill://"))]


@defect("apps-without-mime-types", proves=["apps/declares-its-mime-types"], on=Handshake)
class AppsWithoutMimeTypes:
    def apps(self):
        return {META + "ui": {}}


@defect("hides-only-exactly-app", proves=["apps/hides-tools-of-the-app"], on=Catalogue)
class HidesOnlyExactlyApp:
    def is_for_the_model(self, ui):
        return ui.get("visibility") != ["app"]


@defect("hides-whatever-an-app-may-call", proves=["apps/keeps-tools-of-the-model"], on=Catalogue)
class HidesWhateverAnAppMayCall:
    def is_for_the_model(self, ui):
        return "app" not in ui.get("visibility", [])
