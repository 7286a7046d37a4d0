"""The cache on disk."""

import json
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.login_steps import login_check
from mcp_sparring.bench.logins import User, handed_out, logins, token_requests
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import WITH_LOGINS, WITH_RESOURCE
from mcp_sparring_mock import MockServer

OWN_STORE = ["token-cache", "own-token-store"]

TOKEN_STORAGE = Policy(
    "token-storage",
    "How tokens outlive the client's process.",
    {
        "file-per-server": "Each server has a file, and the login happens once.",
        "shared": "They are stored together or out of sight, and the login happens once.",
        "none": "Every run logs in.",
    },
    profiles={"swarms": "file-per-server"},
    unsafe={"none": "token-cache/logs-in-once"},
)
CACHE_PATH = Policy(
    "token-cache-path",
    "What becomes of a path that the user chooses for the cache.",
    {"used": "Tokens are kept there and nowhere else.", "ignored": "They are not."},
    profiles={"swarms": "used"},
)
CACHE_OFF = Policy(
    "token-cache-off",
    "What a client does when its cache is turned off.",
    {"unused": "It neither writes nor reads stored tokens.", "used": "It does one or the other."},
    profiles={"swarms": "unused"},
)
STORED_ISSUER = Policy(
    "stored-issuer",
    "Which stored records name the issuer that they came from.",
    {"both": "Tokens and the registration.", "one": "Only one of the two.", "neither": "Neither."},
    profiles={"dexto": "both"},
)
RECORD_WITHOUT_ISSUER = Policy(
    "record-without-issuer",
    "What becomes of a stored refresh token that names no issuer, as older releases wrote it.",
    {
        "warns": "It is used, with a warning.",
        "accepted": "It is used.",
        "discarded": "The client logs in again.",
    },
    profiles={"dexto": "warns"},
)


def files_with(bench: Bench, secrets: list[str]) -> list[Path]:
    return [file for file in bench.stored_files() if any(s.encode() in file.read_bytes() for s in secrets)]


def token_files(bench: Bench, server: MockServer) -> list[Path]:
    return files_with(bench, handed_out(server.journal, "access_token", "refresh_token"))


def stored_json(bench: Bench) -> dict[Path, Any]:
    files = files_with(bench, handed_out(bench.journal, "access_token", "client_id"))
    try:
        documents = {file: json.loads(file.read_bytes()) for file in files}
    except ValueError:
        documents = {}
    return documents or bench.skip("The client's cache is not plain JSON.")


def is_issuer(value: Any, issuer: str) -> bool:
    return isinstance(value, str) and value.rstrip("/") == issuer


def names_issuer(record: Any, secret: str, issuer: str, named: bool = False) -> Iterator[bool]:
    """For each place of the secret, whether its record or one around it names the issuer."""
    if record == secret:
        yield named
    elif isinstance(record, dict):
        named = named or any(is_issuer(word, issuer) for pair in record.items() for word in pair)
        for value in record.values():
            yield from names_issuer(value, secret, issuer, named)


def without_issuer(record: Any, issuer: str) -> Any:
    if not isinstance(record, dict):
        return record
    return {
        key: without_issuer(value, issuer) for key, value in record.items() if not is_issuer(value, issuer)
    }


@login_check(spec="auth-storage", since=WITH_LOGINS, needs=OWN_STORE)
async def tokens_are_not_readable_by_others(bench: Bench) -> None:
    """A file with a token in plain text must be closed to other users, itself or by a folder under HOME."""
    server = bench.serve("token-cache/refreshing")
    await User(bench).run(server)
    for file in token_files(bench, server):
        folders = [folder for folder in file.parents if bench.home in folder.parents]
        reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
        message = f"Every user of the machine can read the token in ~/{file.relative_to(bench.home)}."
        mode = file.stat().st_mode
        expect(
            not (reachable and mode & stat.S_IROTH),
            message,
            expected="-rw-------",
            actual=stat.filemode(mode),
        )


@login_check(
    safety="A crash or a full disk can damage the file, and the client would then never work again.",
    needs=OWN_STORE,
    each={"cut-short": None, "empty": b"", "of-another-shape": b'["old format"]'},
)
async def survives_a_cache(bench: Bench, content: bytes | None) -> None:
    """The cache file is {each}. The client must log in again, or report an error that points to it."""
    server, user = bench.serve("token-cache/refreshing"), User(bench)
    await user.run(server)
    files = token_files(bench, server) or bench.skip("No file holds the token in plain text.")
    for file in files:
        file.write_bytes(file.read_bytes()[:20] if content is None else content)
    # With its tokens revoked, what the client may remember of the file is of no use to it.
    server.oauth.revoke_tokens()
    error = await user.try_run(server)
    pointers = [
        "cache",
        "store",
        "storage",
        *(str(part) for file in files for part in (file.name, file.parent)),
    ]
    expect(
        not error or any(pointer.lower() in str(error).lower() for pointer in pointers),
        f"A damaged cache file stops the client, and its error does not point to the cache: {error}",
        expected="a new login, or an error that names the file",
        actual=error,
    )


@login_check(policy=TOKEN_STORAGE, needs=OWN_STORE)
async def storage(bench: Bench) -> str:
    """The client logs in at two servers, and its program starts again.

    Where are the tokens, and are they used?
    """
    first, user = bench.serve("token-cache/two-ports"), User(bench)
    servers = [first, first.servers["second"]]
    for server in servers:
        await user.run(server)
    await bench.restart()
    for server in servers:
        await user.run(server)
    if len(logins(bench.journal)) > len(servers):
        return "none"
    one, other = (token_files(bench, server) for server in servers)
    return "file-per-server" if len(one) == len(other) == 1 and one != other else "shared"


@login_check(policy=CACHE_PATH, needs=["token-cache-path"])
async def chosen_path(bench: Bench) -> Trait:
    """The user chooses a path for the cache, in a folder that does not exist yet. Is it used, and only it?"""
    server, path = bench.serve("token-cache/refreshing"), bench.home / "chosen place" / "tokens.json"
    user = User(bench, cache_path=str(path))
    await user.run(server)
    await user.run(server)
    stray = [file for file in token_files(bench, server) if not file.is_relative_to(path)]
    if stray:
        return Trait("ignored", f"A token is in ~/{stray[0].relative_to(bench.home)}.")
    return Trait("used" if path.exists() and len(logins(server.journal)) == 1 else "ignored")


@login_check(policy=CACHE_OFF, needs=["token-cache-off"])
async def turned_off(bench: Bench) -> Trait:
    """The user turns the cache off, before and after a run with it on. Is anything written or read?"""
    server = bench.serve("token-cache/refreshing")
    await User(bench, cache=False).run(server)
    if files := token_files(bench, server):
        return Trait("used", f"A token is in ~/{files[0].relative_to(bench.home)}.")
    await User(bench).run(server)
    before = len(logins(server.journal))
    await User(bench, cache=False).run(server)
    return (
        Trait("unused") if len(logins(server.journal)) > before else Trait("used", "It reads a stored token.")
    )


@login_check(policy=STORED_ISSUER, since=WITH_RESOURCE, needs=["token-cache"])
async def stored_issuer(bench: Bench) -> str:
    """The client logs in at a separate issuer. Do the records that it stores name that issuer?"""
    server = bench.serve("token-cache/separate-issuer")
    await User(bench).run(server)
    documents = list(stored_json(bench).values())
    secrets = [handed_out(bench.journal, kind)[-1] for kind in ("access_token", "client_id")]
    named = [any(any(names_issuer(each, s, server.oauth.issuer)) for each in documents) for s in secrets]
    return ("neither", "one", "both")[sum(named)]


@login_check(policy=RECORD_WITHOUT_ISSUER, since=WITH_RESOURCE, needs=["token-cache"])
async def record_without_issuer(bench: Bench) -> Trait:
    """The issuer is taken out of the stored records, and the token expires. Does the next run refresh?"""
    server, user = bench.serve("token-cache/separate-issuer"), User(bench)
    await user.run(server)
    documents = stored_json(bench)
    stripped = {file: without_issuer(each, server.oauth.issuer) for file, each in documents.items()}
    if stripped == documents:
        bench.skip("The client's records never name an issuer.")
    for file, document in stripped.items():
        file.write_text(json.dumps(document))
    await bench.restart()
    server.oauth.expire_tokens()
    client = await user.use(server)
    if len(logins(bench.journal)) > 1 or not token_requests(bench.journal, "refresh_token"):
        return Trait("discarded")
    return Trait("warns", also=("accepted",)) if await client.warnings(about="issuer") else Trait("accepted")
