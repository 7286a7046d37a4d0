"""The script of one server."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from mcp_sparring_mock.revisions import REVISIONS, Revision, Transport
from mcp_sparring_mock.script.actions import HeaderName
from mcp_sparring_mock.script.auth import Auth, SwapIssuer
from mcp_sparring_mock.script.base import ONE_OR_MORE, HeaderText, Json, Part, texts_at
from mcp_sparring_mock.script.offers import Offers
from mcp_sparring_mock.script.rules import Rule
from mcp_sparring_mock.script.skills import Skills

UrlPath = Annotated[str, Field(pattern=r"^/[^\s?#]*$")]


class Paging(Part):
    """How every list is cut into pages."""

    sizes: list[NonNegativeInt] = []
    """The sizes of the first pages. Later ones have `page_size`, or else one page holds the rest."""
    cursors: list[str] = []
    """The cursors of the second page, the third, and so on. Further ones are made up."""
    ending: Literal["end", "repeat", "cycle", "endless"] = "end"
    """The last page has no cursor, its own, that of the second page, or leads on to empty pages for ever."""
    per_session: bool = False
    """A made-up cursor holds only in the session that got it."""

    @model_validator(mode="after")
    def _cursors_differ(self) -> Self:
        if len(set(self.cursors)) < len(self.cursors):
            raise ValueError("two pages have the same cursor; for a loop, use `ending`")
        return self


HeaderNames = Annotated[list[HeaderName], ONE_OR_MORE]


class Cors(Part):
    """What a browser is told. Each key narrows it, as a server that is set up wrongly would."""

    origin: HeaderText | None = None
    """`Access-Control-Allow-Origin`. By default, the page's."""
    methods: HeaderNames | None = None
    """By default, the one that the preflight names."""
    headers: HeaderNames | None = None
    """The request headers that are allowed. By default, those that the preflight names."""
    expose: HeaderNames | None = None
    """The response headers that the page may read. By default, all."""
    credentials: bool = True


class Http(Part):
    reply: Literal["json", "sse"] = "json"
    """A reply becomes an event stream anyway when other messages go before it."""
    session: bool | HeaderText = True
    """Whether to issue an `Mcp-Session-Id`, or the text that each begins with."""
    get_stream: bool = True
    """Otherwise a GET gets 405, unless it resumes a stream."""
    resumable: bool = False
    """Give events ids, and replay after `Last-Event-ID`."""
    retry_ms: NonNegativeInt | None = None
    path: UrlPath | None = None
    """`/mcp`, or `/sse` for HTTP+SSE."""
    aliases: list[UrlPath] = []
    """Further paths of the same endpoint, as targets of redirects."""
    host: Literal["127.0.0.1", "localhost"] = "127.0.0.1"
    """The host in its URL."""
    allow_hosts: Annotated[list[Annotated[str, Field(pattern=r"^[\w.:-]+$")]], ONE_OR_MORE] = []
    """Names beside those of loopback that `Host` and `Origin` may have. Any other gets 403."""
    cors: bool | Cors = True
    """Whether pages of those hosts may use it. In front of a real server the default is false."""
    endpoint: HeaderText = "/messages"
    """What the `endpoint` event of HTTP+SSE names, less the session. Another path needs an alias."""
    tls: bool = False
    certificate: Literal["valid", "untrusted", "expired", "other-host"] = "valid"
    """What it shows under `tls`."""


class Stdio(Part):
    launcher: bool = False
    """The command is a launcher that passes on no signal, and the server is its child."""
    child: Literal["quiet", "holds-pipes"] | None = None
    """The server starts a child, which stays until it gets a signal."""


class Call(Part):
    tool: str
    arguments: Json | None = None
    """Left out, the caller gives none."""


class Script(Offers):
    """A plain script is a strictly correct server. Its rules make it odd."""

    version: Literal[1] = 1
    description: str = ""
    revisions: Annotated[list[Revision], Field(min_length=1), ONE_OR_MORE] = list(REVISIONS)
    transport: Transport | None = None
    """For one of `servers` that does not use the first server's transport, or the one for `calls`."""
    server_info: Annotated[Json, texts_at("name", "version")] = Field(
        {"name": "mcp-sparring", "version": "1"}, alias="serverInfo"
    )
    instructions: str | None = None
    capabilities: Json | None = None
    """By default, those of what it offers."""
    skills: Skills | None = None
    """With a list, even an empty one, it has the extension for skills."""
    page_size: PositiveInt | None = None
    paging: Paging = Paging.model_construct()
    ttl_ms: int = Field(0, alias="ttlMs")
    cache_scope: Literal["public", "private"] = Field("private", alias="cacheScope")
    http: Http = Http.model_construct()
    stdio: Stdio = Stdio.model_construct()
    auth: Auth | None = None
    strict: bool = True
    """Refuse a client's breach of the protocol. Otherwise note it in the journal, and serve."""
    placeholders: bool = True
    """With `false`, text such as `{{request.id}}` is sent as it is written."""
    rules: list[Rule] = []
    calls: list[Call] | None = None
    """What a client's caller asks for, which makes the script a regression case. The server ignores it."""
    servers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], "Script"] = {}
    """Further servers. `{{mock.NAME.url}}` and `{{mock.NAME.origin}}` name them; this one is `main`."""

    @model_validator(mode="after")
    def _servers_are_flat(self) -> Self:
        if "main" in self.servers:
            raise ValueError("`main` is the first server's name; give the one in `servers` another")
        if any(server.servers for server in self.servers.values()):
            raise ValueError("only the first server may have `servers`")
        return self

    @model_validator(mode="after")
    def _issuers_exist(self) -> Self:
        # One of `servers` is validated before it can know the others.
        if self.servers:
            self.check_issuers()
        return self

    @model_validator(mode="after")
    def _resources_are_aliases(self) -> Self:
        for path in self.auth.oauth.separate if self.auth and self.auth.oauth else ():
            if path not in self.http.aliases:
                raise ValueError(f"`separate` names {path!r}. Add it to `http.aliases` too")
        return self

    def check_issuers(self) -> None:
        """Every name in an `auth.oauth.issuers` or a `swap_issuer` must be an authorization server's."""
        auths = {name: script.auth for name, script in {"main": self, **self.servers}.items() if script.auth}
        able = [name for name, auth in auths.items() if auth.issuing]
        for script in (self, *self.servers.values()):
            for rule in script.rules:
                script.check_rule(rule, able)
        for auth in auths.values():
            lists = [auth.oauth.issuers, *auth.oauth.separate.values()] if auth.oauth else []
            for name in (name for names in lists for name in names):
                if name not in able:
                    raise ValueError(
                        f"`issuers` names {name!r}, but no such server has `auth.issuer`. "
                        f"Add `servers: {{{name}: {{auth: {{issuer: true}}}}}}`"
                    )
        providers = [name for name, auth in auths.items() if auth.issuer and auth.issuer.provides]
        for name in (name for auth in auths.values() if auth.issuer for name in auth.issuer.trusts):
            if name not in providers:
                raise ValueError(
                    f"`trusts` names {name!r}, but no such server signs JWTs. "
                    f"Add `servers: {{{name}: {{auth: {{issuer: {{provides: identity}}}}}}}}`, or `workload`"
                )

    def check_rule(self, rule: Rule, able: Collection[str]) -> None:
        """The action `oauth` needs OAuth here, and an issuer among `able` to swap to."""
        for control in (action.oauth for action in rule.do if action.oauth):
            swap = control.swap_issuer if isinstance(control, SwapIssuer) else None
            if not (self.auth and (self.auth.oauth or (self.auth.issuer and not swap))):
                raise ValueError("the action `oauth` needs a server with OAuth. Add `auth: {oauth: true}`")
            if swap and swap not in able:
                raise ValueError(f"`swap_issuer` names {swap!r}, but no such server has `auth.issuer`")

    def changed(self, **fields: Any) -> "Script":
        """A copy with these fields replaced."""
        kept = (name for name in self.model_fields_set if Script.model_fields[name].alias not in fields)
        given = {name: getattr(self, name) for name in kept}
        return Script.model_validate(given | fields)
