"""The process that a client launches as a stdio server. The mock tells it what to do.

    python -I -S relay.py PORT TOKEN [launcher] [quiet | holds-pipes]

It has two connections to the mock. `data` carries stdin up, and frames down: a letter, a length and a
payload. `control` carries reports up and fatal signals down, and when it closes the process ends.
Only built-in modules are imported, because start-up time counts in every stdio case.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import posix
import select
import sys

PORT, TOKEN, *FLAGS = sys.argv[1:]
CAUGHT = {_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP}
BUFFER = 256 * 1024
#: Held while stdin is being read.
READING = _thread.allocate_lock()


def connect(role: str, *facts: bytes) -> _socket.socket:
    connection = _socket.socket()
    connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    # Small buffers keep back-pressure real.
    connection.setsockopt(_socket.SOL_SOCKET, _socket.SO_RCVBUF, BUFFER)
    connection.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, BUFFER)
    if connection.connect_ex(("127.0.0.1", int(PORT))):
        posix.write(2, b"mcp-sparring: the mock behind this command has ended\n")
        posix._exit(1)
    greeting = b"\0".join([f"{TOKEN}\0{role}\0{posix.getpid()}\0{posix.getppid()}".encode(), *facts])
    connection.sendall(len(greeting).to_bytes(4) + greeting)
    return connection


def report(control: _socket.socket, line: str) -> None:
    try:
        control.sendall(f"{line}\n".encode())
    except OSError:
        posix._exit(0)


def receive(connection: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            more = connection.recv(size - len(data))
        except OSError:
            more = b""
        data += more or posix._exit(0)
    return data


def blank(descriptor: int) -> None:
    posix.dup2(posix.open("/dev/null", posix.O_RDWR), descriptor)


def pump_stdin(data: _socket.socket, control: _socket.socket, wake: int) -> None:
    try:
        while wake not in select.select([0, wake], [], [])[0]:
            if not (chunk := posix.read(0, 65536)):
                report(control, "eof")
                return data.shutdown(_socket.SHUT_WR)
            data.sendall(chunk)
        blank(0)
    except OSError:
        return None
    finally:
        READING.release()


def pump_frames(data: _socket.socket, control: _socket.socket, wake: int) -> None:
    while True:
        head = receive(data, 5)
        kind, payload = head[:1], receive(data, int.from_bytes(head[1:]))
        if kind == b"x":
            posix._exit(payload[0])
        elif kind == b"c":
            blank(1)
        elif kind == b"i":
            # What is written after this must find stdin closed.
            posix.write(wake, b"!")
            READING.acquire()
            READING.release()
        else:
            write(int(kind), payload, control)


def write(descriptor: int, payload: bytes, control: _socket.socket) -> None:
    try:
        while payload:
            select.select([], [descriptor], [])
            payload = payload[posix.write(descriptor, payload) :]
    except BlockingIOError:
        write(descriptor, payload, control)
    except OSError:
        blank(descriptor)
        if descriptor == 1:
            report(control, "stdout-closed")


def await_signal_order(control: _socket.socket) -> None:
    number = receive(control, 1)[0]
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, CAUGHT)
    _signal.raise_signal(number)
    posix._exit(128 + number)


def stdin_has_ended() -> bool:
    poll = select.poll()
    poll.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    return bool(poll.poll(0))


def main() -> None:
    for number in CAUGHT:
        _signal.signal(number, _signal.SIG_DFL)
    if "launcher" in FLAGS and (server := posix.fork()):
        blank(0)
        posix._exit(posix.waitstatus_to_exitcode(posix.waitpid(server, 0)[1]) & 255)
    if {"quiet", "holds-pipes"} & set(FLAGS) and not posix.fork():
        for descriptor in (0, 1, 2) if "quiet" in FLAGS else (0,):
            blank(descriptor)
        receive(connect("child"), 1)

    _signal.pthread_sigmask(_signal.SIG_BLOCK, CAUGHT)
    names = [name + b"=" + value if b"canary" in value else name for name, value in posix.environ.items()]
    control, data = connect("control", posix.getcwdb(), *names), connect("data")
    wait, wake = posix.pipe()
    READING.acquire()
    _thread.start_new_thread(pump_stdin, (data, control, wait))
    _thread.start_new_thread(pump_frames, (data, control, wake))
    _thread.start_new_thread(await_signal_order, (control,))
    while True:
        number = _signal.sigwait(CAUGHT)
        report(control, f"signal {number} {int(stdin_has_ended())}")


if __name__ == "__main__":
    main()
