"""All that the listener takes from uvicorn's internals. A release that changes one of them fails here."""

import logging
import socket
import threading

import pytest

from mcp_sparring_mock.transports.listener import Listener
from mcp_sparring_mock.transports.ports import listen
from mcp_sparring_mock.waiting import Changes
from mock.peers import PATIENCE

GET = b"GET / HTTP/1.1\r\nHost: here\r\n"


@pytest.fixture
def dial(mock, caplog, capfd):
    """Serves a function of the connection and `send`. Afterwards uvicorn must have said nothing."""
    caplog.set_level(logging.DEBUG, "uvicorn")
    changes, served = Changes(), threading.Event()

    def dial(respond, head=b""):
        async def app(scope, receive, send):
            await respond(scope["state"]["connection"], send)
            served.set()

        listening = listen()
        listener = Listener(app, listening, None, changes.announce)
        mock.submit(listener.start()).result()
        try:
            with socket.create_connection(listening.getsockname(), PATIENCE) as client:
                client.sendall(GET + head + b"\r\n")
                with client.makefile("rb") as stream:
                    return stream.read()
        finally:
            assert served.wait(PATIENCE)
            changes.wait(lambda: listener.accepted == 1 and not listener.connections, PATIENCE)
            mock.submit(stop(listener)).result()
            assert not [record for record in caplog.records if record.name.startswith("uvicorn")]
            assert capfd.readouterr().err == ""

    async def stop(listener):
        listener.stop()

    return dial


def test_raw_bytes_go_out_with_no_response_after_them(dial):
    async def respond(connection, send):
        await connection.write_raw(b"not HTTP %d" % connection.number)
        connection.drop()

    assert dial(respond) == b"not HTTP 1"


def test_a_response_can_be_left_unfinished(dial):
    async def respond(connection, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"half", "more_body": True})
        connection.drop_all()

    assert dial(respond).endswith(b"half\r\n")


def test_a_connection_can_be_reset(dial):
    async def respond(connection, send):
        connection.drop(reset=True)

    with pytest.raises(ConnectionResetError):
        dial(respond)


def test_an_offer_of_http_2_is_ignored_and_no_header_is_added(dial):
    async def respond(connection, send):
        await send({"type": "http.response.start", "status": 204, "headers": []})
        await send({"type": "http.response.body"})
        connection.drop()

    assert dial(respond, b"Connection: Upgrade\r\nUpgrade: h2c\r\n") == b"HTTP/1.1 204 No Content\r\n\r\n"
