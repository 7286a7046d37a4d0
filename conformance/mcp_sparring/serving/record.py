"""Stands between a client and a real server, and keeps a script of their talk up to date."""

import contextlib
import itertools
import os
import shlex
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from mcp_sparring.errors import UsageError
from mcp_sparring.serving.process import play_process, say, say_last, stop_requested
from mcp_sparring_mock import Entry, Event, Message, Mock, MockServer, dump_script
from mcp_sparring_mock.export import learn_from
from mcp_sparring_mock.journal import BUDGET, cost
from mcp_sparring_mock.recording.replay import script_of
from mcp_sparring_mock.redaction import Secrets
from mcp_sparring_mock.upstream.target import Upstream

#: A client may kill its server with no warning, so the file is written as the talk goes on.
_SAVE_EVERY = 0.5
#: Saving takes at most this part of the time, so that it does not slow the talk.
_SAVING_SHARE = 0.1
#: The most bytes of messages, so that the script stays within what can be loaded.
LARGEST = 16 * 1024 * 1024
#: The journal drops none of the entries that fit in this.
_MOST_MEMORY = BUDGET // 2


def record_command(file: Path, upstream: Upstream) -> int:
    """Returns the server's exit status."""
    with Mock() as mock, _recording(file, mock.stdio(upstream=upstream)) as server:
        return play_process(server) or 0


def record_url(file: Path, upstream: Upstream, port: int, *, cors: bool) -> None:
    with Mock() as mock:
        try:
            server = mock.http(upstream=upstream, port=port, http={"cors": cors})
        except OSError as error:
            raise UsageError(f"{error.strerror}. Choose another with --port, or leave that out.") from None
        with _recording(file, server):
            stop = stop_requested()
            say("Give your client this URL in place of the server's. Ctrl-C ends the recording.")
            print(server.url, flush=True)
            stop.wait()


@contextlib.contextmanager
def _recording(file: Path, server: MockServer) -> Iterator[MockServer]:
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise UsageError(f"Cannot write the script to {file}. Name a file in a folder that you may write to.")
    recorder, done = Recorder(server, file), threading.Event()

    def keep_saving() -> None:
        pause = _SAVE_EVERY
        while not done.wait(pause):
            began = time.monotonic()
            recorder.save()
            pause = max(_SAVE_EVERY, (time.monotonic() - began) / _SAVING_SHARE)

    thread = threading.Thread(target=keep_saving, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        done.set()
        thread.join()
        recorder.save()
    if recorder.file:
        replay = f"mcp-sparring serve {shlex.quote(str(recorder.file))} --{server.transport}"
        say_last(f"Wrote {recorder.file}. Read it before you share it. To replay it:\n  {replay}")
    else:
        say_last("The server was asked for nothing beyond the handshake, so no script was written.")


class Recorder:
    """Never replaces a file that it did not make: beside `a.yaml` it makes `a-2.yaml`."""

    def __init__(self, server: MockServer, wanted: Path) -> None:
        assert server.upstream
        self._server, self._wanted = server, wanted
        self._secrets = Secrets(os.environ, given=server.upstream.credentials)
        self._origins = [origin for origin in (server.origin, server.upstream.origin) if origin]
        self._entries: list[Entry] = []
        self._size = self._memory = self._activity = 0
        self._told: set[str] = set()
        self._is_full = False
        self.file: Path | None = None

    def save(self) -> None:
        activity = self._server.journal.activity
        if self._is_full or activity == self._activity:
            return
        self._activity = activity
        self._catch_up()
        for entry in self._entries:
            learn_from(entry, self._secrets)
        if script := script_of(self._entries, self._secrets, self._origins, cut_short=self._is_full):
            text = dump_script(script, "json" if self._wanted.suffix == ".json" else "yaml")
            try:
                self.file = self.file or self._claim()
                draft = self.file.with_name(f".{self.file.name}.{os.getpid()}")
                draft.write_text(text, encoding="utf-8")
                draft.replace(self.file)
            except OSError as error:
                self._activity = 0
                self._tell(f"Cannot write {self.file or self._wanted}: {error.strerror}.")

    def _catch_up(self) -> None:
        for entry in itertools.islice(self._server.journal, len(self._entries), None):
            self._size += entry.size if isinstance(entry, Message) else 0
            self._memory += cost(entry)
            if self._size > LARGEST or self._memory > _MOST_MEMORY:
                self._is_full = True
                limit = f"{LARGEST >> 20} MiB of messages" if self._size > LARGEST else "its most entries"
                return self._tell(
                    f"The recording has {limit}, and ends here. The traffic goes on unrecorded."
                )
            self._entries.append(entry)
            if isinstance(entry, Event) and entry.kind in ("upstream", "login") and "problem" in entry.detail:
                self._tell(f"{entry.detail['problem']}.")
        return None

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            say_last(self._secrets.text(text))

    def _claim(self) -> Path:
        for number in itertools.count(1):
            file = self._wanted if number == 1 else self._wanted.with_stem(f"{self._wanted.stem}-{number}")
            with contextlib.suppress(FileExistsError):
                file.touch(exist_ok=False)
                break
        return file
