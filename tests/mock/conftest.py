import pytest

from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import LEGACY, TRANSPORTS
from mock.peers import PEERS


@pytest.fixture
def mock():
    with Mock() as mock:
        yield mock


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return request.param


@pytest.fixture
def connect(mock):
    """Makes a peer of a server. It has sent nothing yet."""
    peers = []

    def connect(server, revision=LEGACY, **options):
        peers.append(PEERS[server.transport](server, revision, **options))
        return peers[-1]

    yield connect
    for peer in peers:
        peer.close()


@pytest.fixture
def start(mock, connect):
    """Serves a script, by default with a tool `t`, and opens a peer. `do` is for the first tools/call."""

    def start(transport, revision=LEGACY, do=None, **fields):
        rules = [{"when": {"method": "tools/call", "nth": 1}, "do": do}] if do else []
        script = {"tools": [{"name": "t", "result": "hé"}], "rules": rules} | fields
        return connect(mock.serve(transport, script), revision).open()

    return start
