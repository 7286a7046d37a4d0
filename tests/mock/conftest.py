import httpx
import pytest

from mcp_sparring_mock import Mock
from mcp_sparring_mock.revisions import LEGACY, TRANSPORTS
from mock.peers import PEERS
from mock.users import User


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


@pytest.fixture(scope="module")
def web():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def user_of(web):
    with Mock() as mock:

        def start(oauth=True, issuer=None, **fields):
            return User(
                web, mock.http(tools=["read", "write"], auth={"oauth": oauth, "issuer": issuer}, **fields)
            )

        yield start
