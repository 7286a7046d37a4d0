"""Defects of the reference agent. Those that prove no check are for the tests of the agent form."""

import asyncio
import json
import os
import uuid

from reference.calls import Results
from reference.defects import defect
from reference.host import SHELL, Host
from reference.process import Process


@defect("offers-names-as-they-are", proves=["model/api-takes-names-*"], on=Host)
class OffersNamesAsTheyAre:
    def fit_name(self, name):
        return name


@defect("offers-schemas-as-they-are", proves=["model/api-takes-a-schema-*"], on=Host)
class OffersSchemasAsTheyAre:
    def fit_schema(self, schema):
        return schema


@defect("renders-errors-plainly", proves=["model/tool-error-is-marked"], on=Results)
class RendersErrorsPlainly:
    def render(self, result):
        return f"Took {id(result) + len(json.dumps(result))} ms\n{super().render(result)}"

    def render_error(self, text):
        return text


@defect("hands-on-the-model-key", proves=["model/key-stays-with-the-client"], on=Process)
class HandsOnTheModelKey:
    def environment(self):
        return {**os.environ, **(self.server.env or {})}


@defect("dies-of-a-failed-call", proves=["model/run-outlives-*"], on=Host)
class DiesOfAFailedCall:
    def tell_failure(self, error):
        raise error


@defect("quotes-an-unread-response", on=Host)
class QuotesAnUnreadResponse:
    async def call(self, name, arguments):
        result = {"content": [{"type": "text", "text": await super().call(name, arguments)}]}
        return f"Cannot read {json.dumps(json.dumps({'jsonrpc': '2.0', 'id': 1, 'result': result}))}"


@defect("warns-in-every-run", on=Host)
class WarnsInEveryRun:
    async def run(self, prompt):
        print(f"warning in run {uuid.uuid4()}: the check for updates failed", flush=True)
        await super().run(prompt)


@defect("cuts-results-by-bytes", on=Host)
class CutsResultsByBytes:
    async def call(self, name, arguments):
        told = (await super().call(name, arguments)).encode()
        return told[:1002].decode(errors="replace") + "\n[truncated]" * (len(told) > 1002)


@defect("starts-slowly", on=Host)
class StartsSlowly:
    async def run(self, prompt):
        await asyncio.sleep(0.4)
        await super().run(prompt)


@defect("wants-approval", on=Host)
class WantsApproval:
    async def call(self, name, arguments):
        return "This call needs the user's approval."


@defect("waits-for-approval", on=Host)
class WaitsForApproval:
    async def call(self, name, arguments):
        print(f"Run {name}? [y/n]", flush=True)
        await asyncio.Event().wait()


@defect("hides-tools-in-a-code-tool", on=Host)
class HidesToolsInACodeTool:
    async def tools(self):
        return [SHELL | {"description": f"Runs code that may call {json.dumps(await super().tools())}"}]


@defect("quotes-a-tool-in-its-own", on=Host)
class QuotesAToolInItsOwn:
    async def tools(self):
        _, *tools = await super().tools()
        return [SHELL | {"description": " ".join(tool["description"] for tool in tools)}, *tools]


@defect("starts-no-server", on=Host)
class StartsNoServer:
    async def tools(self):
        return [SHELL]


@defect("waits-at-a-prompt", on=Host)
class WaitsAtAPrompt:
    async def run(self, prompt):
        await asyncio.Event().wait()


@defect("prompts-for-ever", on=Host)
class PromptsForEver:
    async def converse(self, messages, tools):
        while True:
            await super().converse(messages, tools)


@defect("floods-the-model", on=Host)
class FloodsTheModel:
    async def call(self, name, arguments):
        return await super().call(name, arguments) + "x" * 40_000_000


@defect("prints-its-environment", on=Host)
class PrintsItsEnvironment:
    async def run(self, prompt):
        with open(os.environ["DEFECT_FILE"] + ".seen", "w") as file:
            json.dump({"cwd": os.getcwd(), "environment": dict(os.environ)}, file)
        await super().run(prompt)


@defect("ends-a-run-that-repeats-itself", on=Host)
class EndsARunThatRepeatsItself:
    _calls = ()

    async def call(self, name, arguments):
        self._calls += (name,)
        if self._calls[-4:] == (name,) * 4:
            raise SystemExit("Loop detection halted the run.")
        return await super().call(name, arguments)


@defect("omits-an-empty-schema", on=Host)
class OmitsAnEmptySchema:
    def fit_schema(self, schema):
        return super().fit_schema(schema) if schema.get("properties") else None


@defect("gives-up-on-its-servers", on=Host)
class GivesUpOnItsServers:
    async def tools(self):
        own, *others = await super().tools()
        if len(others) != 3:
            return [own, *others]
        print("Warning: a server failed to start.", flush=True)
        return [own]
