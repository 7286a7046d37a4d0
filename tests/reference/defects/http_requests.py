from urllib.parse import quote

from reference.calls import Call
from reference.defects import defect
from reference.handshake import LEGACY, MODERN
from reference.headers import McpHeaders
from reference.http import JSON, HttpTransport, StreamableHttp
from reference.http_sse import HttpSse


@defect("posts-batches-of-one", proves=["http/one-message-a-post"], on=StreamableHttp)
class PostsBatchesOfOne:
    def build(self, verb, url, headers, body):
        return super().build(verb, url, headers, b"[%s]" % body if b"tools/call" in (body or b"") else body)


@defect("posts-plain-text", proves=["http/post-is-labelled-json"], on=StreamableHttp)
class PostsPlainText:
    def post_headers(self, message):
        return {**super().post_headers(message), "Content-Type": "text/plain"}


@defect("notifications-accept-json-only", proves=["http/post-accepts-both-types"], on=StreamableHttp)
class NotificationsAcceptJsonOnly:
    def post_headers(self, message):
        return {**super().post_headers(message), **({} if "id" in message else {"Accept": JSON})}


@defect("get-accepts-anything", proves=["http/get-accepts-events"], on=StreamableHttp)
class GetAcceptsAnything:
    def get_headers(self, parser):
        return {**super().get_headers(parser), "Accept": "*/*"}


@defect("delete-has-no-version", proves=["http/version-header-is-sent"], on=StreamableHttp)
class DeleteHasNoVersion:
    def base_headers(self, verb):
        return self.session_header() if verb == "DELETE" else super().base_headers(verb)


@defect(
    "version-header-is-the-newest",
    proves=["http/version-header-is-the-negotiated"],
    on=StreamableHttp,
    revisions=["2025-06-18"],
)
@defect("version-header-is-fixed", proves=["http/version-header-matches-the-body"], on=StreamableHttp)
class VersionHeaderIsFixed:
    def version_header(self):
        return {"MCP-Protocol-Version": LEGACY[0]}


@defect("get-has-no-session-id", proves=["http/session-id-is-sent-back"], on=StreamableHttp)
class GetHasNoSessionId:
    def base_headers(self, verb):
        return self.version_header() if verb == "GET" else super().base_headers(verb)


@defect("method-header-on-calls-only", proves=["http/method-header-*"], on=McpHeaders, revisions=MODERN)
class MethodHeaderOnCallsOnly:
    def for_message(self, message):
        return {} if message.get("method") == "tools/list" else super().for_message(message)


@defect("no-name-header-for-resources", proves=["http/name-header-matches-the-body"], on=McpHeaders)
class NoNameHeaderForResources:
    def for_message(self, message):
        method = message.get("method")
        return {"Mcp-Method": method} if method == "resources/read" else super().for_message(message)


@defect("mirrors-nothing", proves=["http/parameters-are-mirrored"], on=McpHeaders)
class MirrorsNothing:
    def for_arguments(self, tool, arguments):
        return {}


@defect("mirrors-by-the-last-key", proves=["http/nested-parameters-are-mirrored"], on=McpHeaders)
class MirrorsByTheLastKey:
    def value_at(self, arguments, path):
        return super().value_at(arguments, path[-1:])


@defect("mirrors-python-booleans", proves=["http/mirrored-values-become-text"], on=McpHeaders)
class MirrorsPythonBooleans:
    def text_of(self, value):
        return str(value)


@defect("mirrors-only-the-truthy", proves=["http/mirrored-values-become-text"], on=McpHeaders)
class MirrorsOnlyTheTruthy:
    def mirrors(self, value):
        return bool(value)


@defect("percent-encodes-headers", proves=["http/unsafe-*-are-wrapped"], on=McpHeaders)
class PercentEncodesHeaders:
    def encode(self, text):
        return text if self.is_safe(text) else quote(text)


@defect("never-wraps-twice", proves=["http/wrapped-lookalike-is-wrapped"], on=McpHeaders)
class NeverWrapsTwice:
    def looks_wrapped(self, text):
        return False


@defect("mirrors-null", proves=["http/null-or-absent-is-not-mirrored"], on=McpHeaders)
class MirrorsNull:
    def mirrors(self, value):
        return True


@defect("any-header-name-will-do", proves=["http/drops-tools-with-invalid-header-names"], on=McpHeaders)
class AnyHeaderNameWillDo:
    def is_valid_name(self, name):
        return bool(name)


@defect("any-place-will-do", proves=["http/drops-tools-with-misplaced-headers"], on=McpHeaders)
class AnyPlaceWillDo:
    def is_valid_place(self, path, schema):
        return schema.get("type") not in ("object", "array")


@defect("mismatch-is-final", proves=["http/header-mismatch-lists-again"], on=Call)
class MismatchIsFinal:
    def lists_again(self, error):
        return False


@defect("url-is-tidied", proves=["http/keeps-a-url-with-*"], on=HttpTransport)
class UrlIsTidied:
    def build(self, verb, url, headers, body):
        return super().build(verb, str(url).partition("?")[0].rstrip("/").lower(), headers, body)


@defect(
    "own-headers-win", proves=["http/configured-*"], policies={"configured-headers": "sent"}, on=HttpTransport
)
class OwnHeadersWin:
    def merge(self, configured, own):
        return {**configured, **own, "user-agent": "reference"}


@defect("later-endpoint-is-trusted", proves=["http/later-endpoint-gets-no-credential"], on=HttpSse)
class LaterEndpointIsTrusted:
    def on_event(self, name, data):
        if name == "endpoint" and self.endpoint:
            self.endpoint = self.stream_url.join(data.decode())
        super().on_event(name, data)


@defect("mirrors-a-given-null", proves=["http/null-or-absent-is-not-mirrored"], on=McpHeaders)
class MirrorsAGivenNull:
    def value_at(self, arguments, path):
        return "null" if arguments.get(path[0], "") is None else super().value_at(arguments, path)


@defect("names-must-be-ascii", proves=["http/unsafe-names-are-wrapped"], on=McpHeaders)
class NamesMustBeAscii:
    def name_value(self, name):
        return name.encode("ascii").decode()
