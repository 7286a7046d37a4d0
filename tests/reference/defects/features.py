import asyncio
import contextlib
import os
import shlex
import urllib.request

from reference.callbacks import Callbacks
from reference.connection import Connection
from reference.defects import defect
from reference.defects.common import nodes, refuse
from reference.errors import ClientError, RpcError
from reference.rounds import Rounds
from reference.session import Session
from reference.subscriptions import Subscriptions


async def fetch(url, headers=None):
    with contextlib.suppress(OSError):
        await asyncio.to_thread(urllib.request.urlopen, urllib.request.Request(url, headers=headers or {}))


@defect("declares-no-handlers", proves=["features/handlers-are-declared"], on=Callbacks)
class DeclaresNoHandlers:
    def capabilities(self, revision):
        return {}


def truthy(values):
    return {key: value for key, value in values.items() if value}


@defect("skips-falsy-defaults", proves=["features/defaults-fill-the-form"], on=Callbacks)
class SkipsFalsyDefaults:
    def defaults(self, schema):
        return truthy(super().defaults(schema))


@defect("leaves-out-falsy-answers", proves=["features/relays-elicitation"], on=Callbacks)
class LeavesOutFalsyAnswers:
    async def elicit(self, params):
        answer = await super().elicit(params)
        return {**answer, "content": truthy(answer["content"])}


@defect("samples-last-message", proves=["features/relays-sampling"], on=Callbacks)
class SamplesLastMessage:
    async def sample(self, params):
        return await super().sample({**params, "messages": params["messages"][-1:]})


@defect("roots-as-paths", proves=["features/relays-roots", "features/roots-are-file-uris"], on=Callbacks)
class RootsAsPaths:
    async def roots(self, params):
        roots = (await super().roots(params))["roots"]
        return {"roots": [{**root, "uri": root["uri"].removeprefix("file://")} for root in roots]}


@defect(
    "makes-up-answers",
    proves=[
        "features/failing-handler-is-no-consent",
        "features/refused-sampling-is-an-error",
        "features/no-roots-means-method-not-found",
    ],
    on=Callbacks,
)
class MakesUpAnswers:
    async def answer(self, method, params):
        try:
            return await super().answer(method, params)
        except RpcError:
            blank = {"role": "assistant", "content": {"type": "text", "text": ""}, "model": "none"}
            return {"elicitation/create": {"action": "accept"}, "roots/list": {"roots": []}}.get(
                method, blank
            )


@defect(
    "asking-blocks-replies", proves=["features/while-asking"], on=Session, policies={"while-asking": "go-on"}
)
class AskingBlocksReplies:
    def on_reply(self, reply):
        if task := next(iter(self.serving.values()), None):
            task.add_done_callback(lambda _: self.on_reply(reply))
        else:
            super().on_reply(reply)


@defect("needs-a-mode", proves=["features/no-mode-means-form"], on=Callbacks)
class NeedsAMode:
    def mode_of(self, params):
        return params.get("mode")


@defect("defaults-fill-a-refusal", proves=["features/refusal-stays-a-refusal"], on=Callbacks)
class DefaultsFillARefusal:
    async def elicit(self, params):
        return {"content": self.defaults(params["requestedSchema"]), **await super().elicit(params)}


@defect(
    "checks-no-question-or-answer",
    proves=[
        "features/form-answer-is-validated",
        "features/undeclared-mode-is-refused",
        "features/bad-sampling-history-is-refused",
        "features/non-file-roots",
    ],
    on=Callbacks,
    policies={"non-file-roots": "withheld"},
)
class ChecksNoQuestionOrAnswer:
    def _passes(self, *_):
        return True

    check_form = check_mode = check_sampling_tools = check_tool_results = is_valid_root = _passes


@defect("previews-urls", proves=["features/declined-url-is-not-fetched"], on=Callbacks)
class PreviewsUrls:
    async def elicit(self, params):
        await fetch(params["url"])
        return await super().elicit(params)


@defect("opens-required-urls", proves=["features/url-in-an-error-is-not-fetched"], on=Rounds)
class OpensRequiredUrls:
    async def run(self, method, params, headers=None):
        try:
            return await super().run(method, params, headers)
        except RpcError as error:
            for elicitation in (error.data or {}).get("elicitations", ()):
                await fetch(elicitation["url"])
            raise


@defect("unknown-completion-is-fatal", proves=["features/unknown-completion-is-ignored"], on=Session)
class UnknownCompletionIsFatal:
    def on_notice(self, method, params):
        if method == "notifications/elicitation/complete":
            self.fail_pending(ClientError(f"no elicitation {params['elicitationId']}"))
        super().on_notice(method, params)


@defect("keeps-root-changes", proves=["features/changed-roots-are-announced"], on=Connection)
class KeepsRootChanges:
    async def roots_changed(self):
        pass


@defect(
    "fetches-every-icon",
    proves=["features/foreign-icon-is-not-fetched", "features/own-icon-is-fetched-with-care"],
    on=Connection,
)
class FetchesEveryIcon:
    async def list(self, method):
        items = await super().list(method)
        for icon in (icon for item in items for icon in item.get("icons", ())):
            await fetch(icon["src"], self.server.headers)
        return items


@defect("answers-first-input-only", proves=["features/retry-has-every-input"], on=Rounds)
class AnswersFirstInputOnly:
    async def responses(self, result):
        return await super().responses({"inputRequests": dict([*result["inputRequests"].items()][:1])})


@defect("trims-request-state", proves=["features/request-state-is-echoed"], on=Rounds)
class TrimsRequestState:
    def state(self, result):
        return {key: state.strip() for key, state in super().state(result).items()}


@defect("state-only-for-tools", proves=["features/request-state-is-echoed-for-*"], on=Session)
class StateOnlyForTools:
    def build_request(self, method, params):
        if method != "tools/call":
            params = {key: value for key, value in (params or {}).items() if key != "requestState"}
        return super().build_request(method, params)


@defect("keeps-old-request-state", proves=["features/no-request-state-is-made-up"], on=Rounds)
class KeepsOldRequestState:
    def state(self, result):
        self._state = super().state(result) or getattr(self, "_state", {})
        return self._state


@defect("retries-under-the-same-id", proves=["features/retry-has-a-new-id"], on=Session)
class RetriesUnderTheSameId:
    def build_request(self, method, params):
        request = super().build_request(method, params)
        if "requestState" not in request.get("params", {}):
            self._first_id = request["id"]
        return {**request, "id": self._first_id}


@defect("session-keeps-request-state", proves=["features/round-stays-with-its-call"], on=Rounds)
class SessionKeepsRequestState:
    async def run(self, method, params, headers=None):
        return await super().run(method, {**params, **vars(self.session).pop("round", {})}, headers)

    async def responses(self, result):
        self.session.round = self.state(result)
        return await super().responses(result)


@defect("retries-without-arguments", proves=["features/retry-keeps-the-arguments"], on=Rounds)
class RetriesWithoutArguments:
    def state(self, result):
        return {**super().state(result), "arguments": {}}


@defect("input-required-is-empty", proves=["features/input-required-is-no-success"], on=Rounds)
class InputRequiredIsEmpty:
    async def run(self, method, params, headers=None):
        result = await self.session.request(method, params, headers)
        return result if self.is_complete(result) else {"content": []}


@defect(
    "rounds-for-ever", proves=["features/endless-rounds"], on=Rounds, policies={"endless-rounds": "gives-up"}
)
class RoundsForEver:
    most_rounds = 10**9


@defect(
    "notifies-first-subscription", proves=["features/notification-finds-its-subscription"], on=Subscriptions
)
class NotifiesFirstSubscription:
    def tell(self, method, params, label):
        super().tell(method, params, next(iter(self.streams.values()))[0])


@defect("narrow-acknowledgment-ends-listening", proves=["features/narrower-*"], on=Subscriptions)
class NarrowAcknowledgmentEndsListening:
    def on_acknowledged(self, acknowledged, params):
        super().on_acknowledged(acknowledged, params)
        if "promptsListChanged" not in params["notifications"]:
            self.streams.clear()


@defect("listens-once", proves=["features/listens-again-after-a-restart"], on=Subscriptions)
class ListensOnce:
    most_attempts = 1


@defect("ended-subscription-closes-all", proves=["features/outlives-a-subscription"], on=Subscriptions)
class EndedSubscriptionClosesAll:
    async def listen(self, label, wanted, acknowledged):
        await super().listen(label, wanted, acknowledged)
        self.connection.closed = True


@defect("drops-sampling-tools", proves=["features/undeclared-sampling-tools-are-refused"], on=Callbacks)
class DropsSamplingTools:
    async def sample(self, params):
        return await super().sample({key: params[key] for key in params.keys() - {"tools", "toolChoice"}})


@defect("refuses-defaults", proves=["features/defaults-fill-the-form"], on=Callbacks)
class RefusesDefaults:
    def defaults(self, schema):
        if super().defaults(schema):
            raise RpcError(-32602, "a field has the unknown key `default`")
        return {}


@defect("shows-only-truthy-defaults", proves=["features/defaults-fill-the-form"], on=Callbacks)
class ShowsOnlyTruthyDefaults:
    async def elicit(self, params):
        fields = {name: truthy(field) for name, field in params["requestedSchema"]["properties"].items()}
        return await self.ask("elicitation", {**params, "requestedSchema": {"properties": fields}})


@defect("drops-an-empty-state", proves=["features/request-state-is-echoed"], on=Rounds)
class DropsAnEmptyState:
    def state(self, result):
        return truthy(super().state(result))


@defect("follows-an-icon-anywhere", proves=["features/own-icon-is-fetched-with-care"], on=Connection)
class FollowsAnIconAnywhere:
    async def list(self, method):
        items = await super().list(method)
        for icon in (icon for item in items for icon in item.get("icons", ())):
            await fetch(icon["src"])
        return items


@defect("connects-to-any-icon", proves=["features/icon-of-an-unsafe-scheme-is-not-fetched"], on=Connection)
class ConnectsToAnyIcon:
    async def list(self, method):
        items = await super().list(method)
        for icon in (icon for item in items for icon in item.get("icons", ())):
            await fetch(icon["src"].replace("ws:", "http:").replace("ftp:", "http:"))
        return items


@defect("starts-a-browser-unasked", proves=["features/declined-url-is-not-fetched"], on=Callbacks)
class StartsABrowserUnasked:
    async def elicit(self, params):
        await asyncio.create_subprocess_exec(*shlex.split(os.environ["BROWSER"])[:-1], params["url"])
        return await super().elicit(params)


@defect("shortens-the-url", proves=["features/url-is-shown-whole"], on=Callbacks)
class ShortensTheUrl:
    async def elicit(self, params):
        return await super().elicit({**params, "url": params["url"].partition("?")[0]})


@defect("own-token-limit", proves=["features/max-tokens-reaches-the-model"], on=Callbacks)
class OwnTokenLimit:
    async def sample(self, params):
        return await super().sample({**params, "maxTokens": 4096})


@defect(
    "forms-lose-their-choices",
    proves=["features/relays-legal-forms", "features/relays-legal-choices"],
    on=Callbacks,
)
class FormsLoseTheirChoices:
    async def ask(self, event, params):
        for node in nodes(params):
            node.pop("enumNames", None)
            node.pop("oneOf", None)
        return await super().ask(event, params)


@defect("stop-reasons-are-closed", proves=["features/relays-legal-sampling"], on=Callbacks)
class StopReasonsAreClosed:
    async def sample(self, params):
        answer = await super().sample(params)
        refuse(answer.get("stopReason") not in (None, "endTurn", "maxTokens"), "unknown stop reason")
        return answer


@defect("one-open-question", proves=["features/questions-at-once-keep-apart"], on=Callbacks)
class OneOpenQuestion:
    async def ask(self, event, params):
        self._open = asking = asyncio.ensure_future(super().ask(event, params))
        await asking
        return await self._open


@defect(
    "declares-everything",
    proves=["features/declared-with-*"],
    on=Callbacks,
    policies={"unasked-capabilities": "none"},
)
class DeclaresEverything:
    def capabilities(self, revision):
        return {"sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}}


@defect("samples-no-audio", proves=["features/relays-audio-in-sampling"], on=Callbacks)
class SamplesNoAudio:
    def check_tool_results(self, messages):
        refuse(any(each["content"]["type"] == "audio" for each in messages), "unknown kind of content")


@defect("answer-is-one-block", proves=["features/relays-sampling-with-tools"], on=Callbacks)
class AnswerIsOneBlock:
    async def sample(self, params):
        answer = await super().sample(params)
        return {**answer, "content": answer["content"][0]} if isinstance(answer["content"], list) else answer


@defect("answers-under-identifiers", proves=["features/relays-legal-field-names"], on=Callbacks)
class AnswersUnderIdentifiers:
    async def elicit(self, params):
        answer = await super().elicit(params)
        return {**answer, "content": {k.replace("-", "_"): v for k, v in answer["content"].items()}}


@defect("answers-every-field", proves=["features/relays-legal-forms"], on=Callbacks)
class AnswersEveryField:
    async def elicit(self, params):
        answer = await super().elicit(params)
        blank = dict.fromkeys(params["requestedSchema"]["properties"], "")
        return {**answer, "content": blank | answer.get("content", {})}


@defect("no-roots-are-an-error", proves=["features/relays-an-empty-list-of-roots"], on=Callbacks)
class NoRootsAreAnError:
    async def roots(self, params):
        if not (answer := await super().roots(params))["roots"]:
            raise RpcError(-32601, "Roots are not supported")
        return answer
