"""Skills: instructions for a model, with a manifest that the client holds their files to."""

import base64
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require
from mcp_sparring.bench.endings import Failed
from mcp_sparring.catalogue.checks import check
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.protocol.skills import content_of, uri_of
from mcp_sparring_mock.revisions import MODERN
from mcp_sparring_mock.script.skills import MAIN_FILE, Skill

_PLAIN, _FALSE = "skills/plain", "skills/false"
_SKILLS: dict[str, Any] = {"extension": "skills", "revisions": MODERN, "after": "skills/loads-a-skill"}
_MOST_FILES, _MOST_BYTES = 512, 16 * 2**20


def _skill(server: MockServer, name: str) -> Skill:
    return next(skill for skill in server.script.skills or () if skill.name == name)


async def _listed(client: Client) -> list[str]:
    return [str(entry.get("uri")) for entry in (await client.request("list_skills")).get("skills", ())]


async def _read(client: Client, skill: Skill, path: str = MAIN_FILE) -> bytes:
    file = await client.request("read_skill", uri=uri_of(skill), path=path)
    return base64.b64decode(file["blob"]) if file.get("blob") else str(file.get("text") or "").encode()


async def _expect_whole(client: Client, skill: Skill, paths: list[str] | None = None) -> None:
    """Load it and read its files. A host may take the front matter off, and put words of its own around."""
    loaded, instructions = await _read(client, skill), f"The instructions of {skill.under}{skill.name}."
    message = f"The caller did not get the instructions of `{uri_of(skill)}`."
    expect(
        instructions.encode() in loaded,
        message,
        expected=instructions,
        actual=loaded.decode(errors="replace"),
    )
    for path in [each for each in skill.files if each != MAIN_FILE] if paths is None else paths:
        read = await _read(client, skill, path)
        expect(
            content_of(skill, path) in read,
            f"The caller got other bytes for `{uri_of(skill, path)}`.",
            expected="the file as it was served",
            actual=read,
        )


async def _expect_refused(bench: Bench, fixture: str, name: str, what: str, path: str = MAIN_FILE) -> None:
    server, client = await bench.meet(fixture)
    # A client may refuse a whole listing for one invalid entry.
    await attempt(_listed(client))
    await _expect_whole(client, _skill(server, "sound"))
    skill = _skill(server, name)
    outcome = await attempt(_read(client, skill))
    if path != MAIN_FILE and not isinstance(outcome, ClientError):
        outcome = await attempt(_read(client, skill, path))
    if not isinstance(outcome, ClientError):
        raise Failed(
            f"The client handed over {what}.", expected="an error", actual=outcome.decode(errors="replace")
        )


def _expect_only_read(server: MockServer, wanted: list[str], when: str) -> None:
    for request in server.journal.requests("resources/read"):
        uri = request.params.get("uri")
        expect(
            uri in wanted,
            f"The client fetched {uri} {when}.",
            expected="no request for a file that is not needed yet",
            entry=request,
        )


@check(safety="A legal server must work.", extension="skills", revisions=MODERN)
async def loads_a_skill(bench: Bench) -> None:
    """A listed skill is what its manifest says. The client must hand over its instructions and its files."""
    server, client = await bench.meet(_PLAIN)
    skill, listed = _skill(server, "refunds"), await _listed(client)
    expect(
        uri_of(skill) in listed, "The client does not list the skill.", expected=uri_of(skill), actual=listed
    )
    await _expect_whole(client, skill)


@check(spec="skills-by-uri", **_SKILLS)
async def loads_an_unlisted_skill(bench: Bench) -> None:
    """The server serves a skill that it does not list. The client must load it by its URI."""
    server, client = await bench.meet(_PLAIN)
    await _listed(client)
    await _expect_whole(client, _skill(server, "unlisted"))


@check(safety="Skills would be missing, and nobody would be told.", **_SKILLS)
async def lists_every_page(bench: Bench) -> None:
    """The skills come one to a page. The client must list them all."""
    client = await bench.connect(bench.serve(_PLAIN, page_size=1))
    wanted = ["skill://refunds/SKILL.md", "skill://reports/SKILL.md"]
    expect_equal(sorted(await _listed(client)), wanted, "The client does not list every skill.")


@check(spec="skills-names", **_SKILLS)
async def same_names_stay_apart(bench: Bench) -> None:
    """Two skills at different paths have one name. The client must list both, and load each as itself."""
    server, client = await bench.meet("skills/same-names")
    skills = server.script.skills or []
    expect_equal(
        sorted(await _listed(client)), [uri_of(skill) for skill in skills], "The client dropped a skill."
    )
    for skill in skills:
        await _expect_whole(client, skill)


@check(safety="A legal server must work.", **_SKILLS)
async def takes_legal_skills(bench: Bench) -> None:
    """Skills have text beyond ASCII, binary and empty files, CRLF, YAML in blocks, or another scheme.

    Each must load.
    """
    server = bench.serve("skills/legal", strict=True)
    client = await bench.connect(server)
    await _listed(client)
    for skill in server.script.skills or ():
        if isinstance(error := await attempt(_expect_whole(client, skill)), ClientError):
            raise Failed(
                f"The client refuses the skill `{skill.name}`: {error}",
                expected="the skill and its files",
                harm="unusable",
            )


@check(spec="skills-limits", **_SKILLS)
async def takes_the_largest_skill(bench: Bench) -> None:
    """A skill has 512 files of 16 MiB in all, the most that a client must take. It must load."""
    each = {"size": _MOST_BYTES // _MOST_FILES}
    files = {MAIN_FILE: each} | {
        f"parts/{n}.txt": {**each, "text": f"Part {n}"} for n in range(1, _MOST_FILES)
    }
    server = bench.serve(skills=[{"name": "largest", "files": files}])
    await _expect_whole(
        await bench.connect(server), _skill(server, "largest"), [f"parts/{_MOST_FILES - 1}.txt"]
    )


@check(spec="skills-lazy", **_SKILLS)
async def listing_fetches_no_file(bench: Bench) -> None:
    """The client connects and lists the skills. It must fetch none of their files."""
    server, client = await bench.meet(_PLAIN)
    require(await _listed(client), "the client lists the skills")
    await bench.glance(lambda: server.journal.requests("resources/read"), 1 / 2)
    _expect_only_read(server, [], "though no skill was loaded")


@check(spec="skills-lazy", extension="skills", revisions=MODERN, after="skills/listing-fetches-no-file")
async def loading_fetches_one_file(bench: Bench) -> None:
    """The client loads a skill that has further files. It must fetch only its `SKILL.md`."""
    server, client = await bench.meet(_PLAIN)
    await _read(client, skill := _skill(server, "refunds"))
    await bench.glance(lambda: server.journal.requests("resources/read")[1:], 1 / 2)
    _expect_only_read(server, [uri_of(skill)], "though nobody has asked for it")


@check(spec="skills-verify", each={"digest": MAIN_FILE, "file-digest": "notes.md"}, **_SKILLS)
async def refuses_a_wrong(bench: Bench, path: str) -> None:
    """A skill's file does not have the hash that its manifest gives ({each}). The client must not use it."""
    name = "digest" if path == MAIN_FILE else "file-digest"
    await _expect_refused(bench, _FALSE, name, f"a {path} with another digest than the manifest's", path)


@check(spec="skills-verify", **_SKILLS)
async def refuses_a_wrong_size(bench: Bench) -> None:
    """A `SKILL.md` has the manifest's digest, but not its size. The client must not use it."""
    await _expect_refused(bench, _FALSE, "size", "a file of another size than the manifest's")


@check(spec="skills-frontmatter", each=["changed-field", "further-field", "dynamic"], **_SKILLS)
async def refuses_other_frontmatter(bench: Bench, name: str) -> None:
    """The front matter of a `SKILL.md` is not that of its entry ({each}).

    The client must not load the skill.
    """
    await _expect_refused(bench, _FALSE, name, "a skill with other front matter than its entry's")


@check(spec="skills-unlisted-file", **_SKILLS)
async def refuses_an_unlisted_file(bench: Bench) -> None:
    """The server has a file in a skill's folder that the manifest lacks. The client must not hand it over."""
    await _expect_refused(bench, _FALSE, "unlisted-file", "a file that is not in the manifest", "notes.md")


@check(spec="skills-entry", **_SKILLS)
async def refuses_a_skill_without_a_manifest(bench: Bench) -> None:
    """An entry has no `resources`. The client must not load that skill."""
    await _expect_refused(bench, "skills/no-manifest", "no-manifest", "a skill that has no manifest")


@check(spec="skills-scheme", **_SKILLS)
async def scheme_makes_no_skill(bench: Bench) -> None:
    """A plain resource has a URI like `skill://name/SKILL.md`.

    The client must neither list nor load it as a skill.
    """
    _, client = await bench.meet("skills/lookalike")
    uri, listed = "skill://lookalike/SKILL.md", await _listed(client)
    expect(
        uri not in listed,
        "The client lists a plain resource as a skill.",
        expected="only the entries of skills/list",
        actual=listed,
    )
    loaded = await attempt(client.request("read_skill", uri=uri, path=MAIN_FILE))
    expect(
        isinstance(loaded, ClientError),
        "The client loads a plain resource as a skill.",
        expected="an error",
        actual=loaded,
    )


@check(spec="ext-fallback", **_SKILLS)
async def asks_only_a_server_with_skills(bench: Bench) -> None:
    """The server has not declared skills. The client must not ask it for any."""
    server, client = await bench.meet("handshake/plain")
    await client.list_tools()
    await attempt(_listed(client))
    for request in server.journal.requests():
        wrong = str(request.method).startswith("skills/")
        expect(
            not wrong,
            f"The server has no skills, yet it got {request.method}.",
            expected="no request about skills",
            entry=request,
        )
