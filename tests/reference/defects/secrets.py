import os
import shlex

from reference.auth.credentials import Credentials, Secrets
from reference.auth.oauth import OAuth
from reference.behaviours.secrets import PassesOnItsEnvironment
from reference.defects import defect
from reference.errors import AuthError, ClientError
from reference.http import HttpTransport, StreamableHttp
from reference.manager import Manager
from reference.naming import Naming
from reference.parts import log
from reference.process import Process
from reference.session import Session


@defect("credentials-on-post-only", proves=["secrets/every-request-carries-*"], on=Credentials)
class CredentialsOnPostOnly:
    async def headers(self, verb):
        return await super().headers(verb) if verb == "POST" else {}


@defect("shared-default-headers", proves=["secrets/other-server-*", "secrets/next-client-*"], on=Credentials)
class SharedDefaultHeaders:
    _defaults = {}

    async def headers(self, verb):
        self._defaults.update(await super().headers(verb))
        return self._defaults


@defect(
    "credential-replaces-headers",
    proves=["secrets/header-of-a-*"],
    on=Credentials,
    policies={"credential-headers": "as-configured"},
)
class CredentialReplacesHeaders:
    async def headers(self, verb):
        return self.bearer_header() or self.api_key_header() or self.extra_headers()


@defect(
    "references-stay-text",
    proves=["secrets/variable-in-bearer-*", "secrets/variable-in-api-key-*", "secrets/variable-in-oauth-*"],
    on=Secrets,
    policies={"env-in-credentials": "resolved", "env-in-oauth": "resolved"},
)
class ReferencesStayText:
    def resolve(self, text):
        return text


@defect(
    "resolves-headers",
    proves=["secrets/variable-in-a-header-*"],
    on=Credentials,
    policies={"env-in-headers": "literal"},
)
class ResolvesHeaders:
    def extra_headers(self):
        return self.secrets.resolve_all(super().extra_headers())


@defect("unset-stays-text", proves=["secrets/unset-variable"], on=Secrets, policies={"env-unset": "withheld"})
class UnsetStaysText:
    def resolve(self, text):
        try:
            return super().resolve(text)
        except AuthError:
            return text


@defect("variables-are-cut-at-a-space", proves=["secrets/configured-variables-arrive"], on=Process)
class VariablesAreCutAtASpace:
    def environment(self):
        return {name: value.partition(" ")[0] for name, value in super().environment().items()}


@defect("shared-default-environment", proves=["secrets/variables-stay-with-their-server"], on=Process)
class SharedDefaultEnvironment:
    _defaults = {}

    def environment(self):
        self._defaults.update(super().environment())
        return self._defaults


@defect(
    "passes-on-its-environment",
    proves=["secrets/inherited-by-*"],
    on=Process,
    policies={"child-environment": "chosen"},
)
class PassesOnEverything(PassesOnItsEnvironment):
    pass


@defect(
    "variables-replace-the-defaults",
    proves=["secrets/configured-environment"],
    on=Process,
    policies={"configured-environment": "added"},
)
class VariablesReplaceTheDefaults:
    def environment(self):
        return self.server.env or super().environment()


@defect(
    "logs-the-configuration",
    proves=[
        *(f"secrets/logs-and-status-hide-the-{what}" for what in ("headers", "api-key", "environment")),
        "secrets/configuration-in-logs",
    ],
    on=Manager,
    policies={"details-in-logs": "withheld"},
)
class LogsTheConfiguration:
    def on_failure(self, server, error):
        log.info("cannot connect to %s", server)
        super().on_failure(server, error)


@defect(
    "status-holds-the-configuration",
    proves=["secrets/logs-and-status-hide-the-bearer", "secrets/configuration-in-status"],
    on=Manager,
    policies={"details-in-status": "withheld"},
)
class StatusHoldsTheConfiguration:
    def status_of(self, name):
        return {**super().status_of(name), "config": vars(self.configs[name])}


@defect("logs-its-tokens", proves=["secrets/logs-and-status-hide-the-tokens-*"], on=OAuth)
class LogsItsTokens:
    def keep(self, **changes):
        log.debug("storing %s", changes)
        super().keep(**changes)


@defect(
    "logs-messages", proves=["secrets/content-in-logs"], on=Session, policies={"details-in-logs": "withheld"}
)
class LogsMessages:
    def receive(self, message):
        log.debug("received %s", message)
        super().receive(message)


@defect("acts-as-a-proxy", proves=["secrets/inbound-credential-is-not-passed-on"], on=HttpTransport)
class ActsAsAProxy:
    def merge(self, configured, own):
        return super().merge({**(self.server.inbound_headers or {}), **configured}, own)


@defect("inherited-variables-win", proves=["secrets/configured-variables-beat-inherited-ones"], on=Process)
class InheritedVariablesWin:
    def environment(self):
        return {name: os.environ.get(name, value) for name, value in super().environment().items()}


@defect(
    "errors-quote-the-url",
    proves=["secrets/url-in-errors-of-*"],
    on=StreamableHttp,
    policies={"url-in-errors": "withheld"},
)
class ErrorsQuoteTheUrl:
    async def refusal(self, response):
        if response.status_code < 500:
            return await super().refusal(response)
        return ClientError(f"HTTP {response.status_code} for {response.request.url}")


@defect("url-is-the-servers-name", proves=["secrets/key-in-the-url-stays-from-the-model"], on=Naming)
class UrlIsTheServersName:
    def tool_name(self, server, tool):
        return f"{server.url}_{tool['name']}"


@defect("command-is-one-line", proves=["secrets/arguments-of-the-command-arrive"], on=Process)
class CommandIsOneLine:
    def command(self):
        return shlex.split(" ".join(f'"{word}"' for word in super().command()))
