"""Who may use a server over HTTP."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from mcp_sparring_mock.script.base import ONE_OR_MORE, SWITCH, Json, Part, Shorthand, or_a, short_for

AuthMethod = Literal["none", "client_secret_basic", "client_secret_post", "private_key_jwt"]
GrantType = Literal["authorization_code", "refresh_token", "client_credentials"]


def _words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


#: What RFC 6749 lets a scope hold.
SCOPE = r"^[!#-\[\]-~]+$"
#: A list, or one text with spaces between them as OAuth writes it.
Scopes = Annotated[list[Annotated[str, Field(pattern=SCOPE)]], Shorthand(_words, or_a(str))]
ResourceLocation = Annotated[str, Field(pattern=r'^(path|root|/[^\s?#"]*)$')]
IssuerLocation = Literal["oauth", "openid", "openid-appended"]


class ApiKey(Part):
    header: str = "X-API-Key"
    value: str


class Client(Part):
    """A client that the authorization server knows beforehand."""

    client_id: str
    client_name: str = "mcp-sparring"
    client_secret: str | None = None
    jwks: Json | None = None
    """Its public keys, for `private_key_jwt`."""
    token_endpoint_auth_method: AuthMethod | None = None
    """By default, any that fits its secret or keys."""
    redirect_uris: Annotated[list[str], ONE_OR_MORE] | None = None
    """By default, any on loopback."""
    grant_types: Annotated[list[GrantType], ONE_OR_MORE] = [
        "authorization_code",
        "refresh_token",
        "client_credentials",
    ]

    @model_validator(mode="after")
    def _can_authenticate(self) -> Self:
        if self.token_endpoint_auth_method not in (None, *self._fitting):
            raise ValueError(
                f"`{self.token_endpoint_auth_method}` does not fit this client: the `client_secret_*` "
                "methods go with `client_secret`, `private_key_jwt` with `jwks`, and `none` with neither"
            )
        return self

    @property
    def _fitting(self) -> list[AuthMethod]:
        if self.jwks:
            return ["private_key_jwt"]
        return ["client_secret_basic", "client_secret_post"] if self.client_secret else ["none"]

    @property
    def auth_methods(self) -> list[AuthMethod]:
        return [self.token_endpoint_auth_method] if self.token_endpoint_auth_method else self._fitting


Clients = Annotated[list[Annotated[Client, short_for("client_id", str)]], ONE_OR_MORE]


class Dpop(Part):
    """Tokens are bound to a key of the client's, which signs a proof for each request (RFC 9449)."""

    required: bool = True
    """Otherwise a client may also go without."""
    nonce: Literal["none", "required", "endless"] = "none"
    """Whether a proof needs the server's nonce. `endless` asks for a new one every time."""


WithDpop = Annotated[Dpop | None, SWITCH]


class Issuer(Part):
    """An authorization server."""

    path: Annotated[str, Field(pattern=r"^(/[^\s?#]*)?$")] = ""
    """What follows the origin in its identifier, such as `/tenant`."""
    metadata_at: Annotated[list[IssuerLocation], ONE_OR_MORE] = ["oauth"]
    """With none, its endpoints are `/authorize`, `/token` and `/register`, as in 2025-03-26."""
    registration: bool = True
    """Whether clients may register themselves."""
    clients: Clients = []
    client_documents: Clients = []
    """Client-id metadata documents. It fetches none, and serves those whose URL is on its own origin."""
    auth_methods: Annotated[list[AuthMethod], Field(min_length=1), ONE_OR_MORE] = [
        "none",
        "client_secret_basic",
        "client_secret_post",
    ]
    """It advertises these. A client that registers with another gets the first."""
    scopes_supported: Scopes | None = None
    """If given, it refuses a request for any other scope."""
    withheld_scopes: Scopes = []
    """The user never grants these."""
    consent: Literal["allow", "deny"] = "allow"
    iss: bool = True
    """Whether it advertises and sends `iss` in the redirect."""
    expires_in: NonNegativeInt | None = 3600
    """An access token's life in seconds. With null it has no end."""
    leeway: NonNegativeInt = 0
    """It is still taken for this many seconds after that."""
    refresh: Literal["rotate", "repeat", "omit", "never"] = "rotate"
    """A refresh's answer has a new refresh token, the same one, or none. `never` issues none at all."""
    reuse_revokes: bool = True
    """A second use of a code or of a rotated refresh token revokes all the tokens of that login."""
    suffix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._~+/-]*=*$")] = ""
    """The end of each code, token and registered client id, such as characters that a URL must escape."""
    dpop: WithDpop = None
    """`true` takes the defaults."""
    provides: Literal["identity", "workload"] | None = None
    """It signs JWTs for other issuers. An `identity` provider exchanges ID tokens for grants, unless
    `consent` is `deny`. A `workload` platform gives a JWT to whoever asks."""
    trusts: Annotated[list[str], ONE_OR_MORE] = []
    """The names of the servers whose JWTs it takes as grants."""

    @property
    def token_life(self) -> int | None:
        return None if self.expires_in is None else self.expires_in + self.leeway


class Protection(Part):
    """The MCP endpoint takes access tokens only."""

    issuers: Annotated[list[str], ONE_OR_MORE] = []
    """The names of the servers that issue them. By default this server does."""
    metadata_at: Annotated[list[ResourceLocation], ONE_OR_MORE] = ["path", "root"]
    """Where the resource metadata is: the well-known URL with the endpoint's `path`, the one at the `root`,
    or a path of your own. With none, the server is one of 2025-03-26."""
    metadata_in_challenge: bool = True
    """Whether `WWW-Authenticate` points to the first of those."""
    scopes: Scopes = []
    """What a request needs."""
    tool_scopes: dict[str, Scopes] = {}
    """What a call of that tool needs instead."""
    scopes_in_challenge: bool = True
    """Whether a 401 names them. A 403 always does."""
    scopes_supported: Scopes | None = None
    """For the resource metadata."""
    public: Annotated[list[str], ONE_OR_MORE] = []
    """Methods that need no token, or patterns such as `*/list`. With any, GET and DELETE need none."""
    separate: dict[str, Annotated[list[str], ONE_OR_MORE]] = {}
    """Those of `http.aliases` that are resources of their own, each with its `issuers`."""
    dpop: WithDpop = None
    """`true` takes the defaults. Its issuer needs `dpop` too, which an implied one has."""


class Auth(Part):
    bearer: str | None = None
    """A fixed token. Beside `oauth`, either will do."""
    api_key: ApiKey | None = None
    oauth: Annotated[Protection | None, SWITCH] = None
    """`true` takes the defaults."""
    issuer: Annotated[Issuer | None, SWITCH] = None
    """This server is an authorization server. An `oauth` that names no `issuers` implies it."""

    @property
    def issuing(self) -> Issuer | None:
        if self.issuer or self.oauth is None or self.oauth.issuers:
            return self.issuer
        return Issuer(dpop=self.oauth.dpop and Dpop(required=self.oauth.dpop.required))


class SwapIssuer(Part):
    swap_issuer: str
    """The name of the server that issues the tokens from now on."""


OAuthControl = Literal["expire_tokens", "revoke_tokens", "forget_clients", "renew_nonces"] | SwapIssuer
