"""Serves a mock model to whatever agent comes."""

import json
import os
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from mcp_sparring.errors import UsageError
from mcp_sparring.serving.process import say, say_last, stop_requested
from mcp_sparring.serving.trace import open_journal
from mcp_sparring_mock import Mock, ScriptError
from mcp_sparring_mock.model.endpoint import ModelRequest
from mcp_sparring_mock.redaction import Secrets


def serve_model(script: Path, port: int, journal: Path | None, *, quiet: bool) -> int:
    """Returns the exit status, which is 2 unless every turn of the script was played."""
    secrets = Secrets(os.environ)
    with ExitStack() as files, Mock() as mock:
        try:
            model = mock.model(script, port=port)
        except ScriptError as error:
            raise UsageError(str(error)) from None
        except OSError as error:
            raise UsageError(f"{error.strerror}. Change --port, or leave it out.") from None
        model.follow(lambda request: secrets.learn_settings(request.headers))
        if journal:
            file = files.enter_context(open_journal(journal, script))
            model.follow(lambda request: print(json.dumps(secrets.data(asdict(request))), file=file))
        if not quiet:
            model.follow(lambda request: say(secrets.text(_in_words(request))))
        stop = stop_requested()
        print(model.url, flush=True)
        stop.wait()
    if model.unplayed:
        say_last(f"{len(model.unplayed)} of the script's turns were not played.")
    return 2 if model.unplayed else 0


def _in_words(request: ModelRequest) -> str:
    results = "".join(f", result {result.text!r:.200}" for result in request.results)
    asked = f"{request.dialect or request.path}: {len(request.tools)} tools{results}"
    if request.answer:
        return (
            f"{asked} => {', '.join(call.name for call in request.answer.calls) or repr(request.answer.text)}"
        )
    return f"{asked} => {' '.join(map(str, request.refusal or ()))}"
