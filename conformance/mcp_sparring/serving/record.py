"""Stands between a client and a real server, and keeps a script of their talk up to date."""

import contextlib
import itertools
import os
import re
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from mcp_sparring.errors import UsageError
from mcp_sparring.serving.process import say, stand_behind, stop_requested
from mcp_sparring_mock import Mock, dump_script
from mcp_sparring_mock.recording.replay import script_of
from mcp_sparring_mock.recording.transcript import Transcript
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.transports.listener import Listener
from mcp_sparring_mock.transports.ports import listen

#: A client may kill its server with no warning, so the file is written as the talk goes on.
_SAVE_EVERY = 0.5
#: How long to go on reading a server's stdout after its death. Its child may hold that open.
_DRAIN = 1
#: Any other header that the user adds is taken for a credential.
_STANDARD_HEADER = re.compile(r"accept.*|content-.*|user-agent|mcp-protocol-version", re.I)


def record_command(file: Path, command: Sequence[str]) -> int:
    """Returns the server's exit status."""
    with _recording(file, "--stdio") as transcript:
        transcript.secrets.learn_command(command)
        try:
            server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            advice = "After `--` come the server's program and its arguments, each as a word of its own"
            raise UsageError(f"Cannot start {command[0]!r}: {error.strerror}. {advice}.") from None
        assert server.stdin
        assert server.stdout
        # Not sys.stdin, whose lock a blocked thread would hold when the interpreter exits.
        _pump(open(0, "rb", closefd=False), server.stdin, transcript.client_sent)  # noqa: SIM115
        replies = _pump(server.stdout, open(1, "wb", closefd=False), transcript.server_sent)  # noqa: SIM115
        status = stand_behind(server)
        replies.join(_DRAIN)
    return status


def record_url(file: Path, url: str, headers: Sequence[str], port: int) -> None:
    from mcp_sparring_mock.recording.proxy import Proxy

    added = dict(map(_header, headers))
    _check_url(url)
    try:
        listening = listen(port=port)
    except OSError as error:
        raise UsageError(f"{error.strerror}. Choose another with --port, or leave that out.") from None
    with _recording(file, "--http") as transcript, Mock() as loop:
        transcript.secrets.learn_url(url)
        transcript.secrets.learn_settings(added)
        own = {name: value for name, value in added.items() if not _STANDARD_HEADER.fullmatch(name)}
        transcript.secrets.learn_settings({f"{name} secret": value for name, value in own.items()})
        proxy = Proxy(url, f"http://127.0.0.1:{listening.getsockname()[1]}", added, transcript, say)
        listener = Listener(proxy, listening, None, lambda: None)
        loop.submit(listener.start()).result()
        stop = stop_requested()
        say("Give your client this URL in place of the server's. Ctrl-C ends the recording.")
        print(proxy.url, flush=True)
        stop.wait()


def _check_url(url: str) -> None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return
    raise UsageError("--url takes the server's whole URL, such as https://example.com/mcp.")


def _header(written: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([\w-]+): *([ -~]*?) *", written, re.ASCII)):
        raise UsageError("--header takes a name and a value in ASCII, such as 'Authorization: Bearer abc'.")
    return found[1], found[2]


def _pump(source: IO[bytes], sink: IO[bytes], show: Callable[[bytes], None]) -> threading.Thread:
    def run() -> None:
        with contextlib.suppress(OSError), sink:
            for line in source:
                show(line)
                sink.write(line)
                sink.flush()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


@contextlib.contextmanager
def _recording(file: Path, flag: str) -> Iterator[Transcript]:
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise UsageError(f"Cannot write the script to {file}. Name a file in a folder that you may write to.")
    transcript, done = Transcript(Secrets(os.environ)), threading.Event()
    saver = _Saver(transcript, file)

    def keep_saving() -> None:
        while not done.wait(_SAVE_EVERY):
            saver.save()

    thread = threading.Thread(target=keep_saving, daemon=True)
    thread.start()
    try:
        yield transcript
    finally:
        done.set()
        thread.join()
        saver.save()
    if saver.file:
        say(f"Wrote {saver.file}. Read it before you share it. To replay it:")
        say(f"  mcp-sparring serve {shlex.quote(str(saver.file))} {flag}")
    else:
        say("The client asked for nothing beyond the handshake, so no script was written.")


class _Saver:
    """Never replaces a file that it did not make: beside `a.yaml` it makes `a-2.yaml`."""

    def __init__(self, transcript: Transcript, wanted: Path) -> None:
        self._transcript, self._wanted = transcript, wanted
        self._saved = 0
        self.file: Path | None = None

    def save(self) -> None:
        with self._transcript.lock:
            calls = self._transcript.calls
            script = script_of(calls, self._transcript.secrets) if len(calls) > self._saved else None
            self._saved = len(calls)
        if script:
            text = dump_script(script, "json" if self._wanted.suffix == ".json" else "yaml")
            self.file = self.file or self._claim()
            draft = self.file.with_name(f".{self.file.name}.{os.getpid()}")
            draft.write_text(text, encoding="utf-8")
            draft.replace(self.file)

    def _claim(self) -> Path:
        for number in itertools.count(1):
            file = self._wanted if number == 1 else self._wanted.with_stem(f"{self._wanted.stem}-{number}")
            with contextlib.suppress(FileExistsError):
                file.touch(exist_ok=False)
                break
        return file
