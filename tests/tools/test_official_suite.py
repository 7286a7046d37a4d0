import subprocess

import pytest

from benchmarks.official import confined_node

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", ["0", "0, '0.0.0.0'", "0, '::'", "{port: 0}", ""])
def test_the_confined_node_listens_on_loopback_only(arguments):
    server = f"require('node:http').createServer().listen({arguments})"
    toy = f"const s = {server}.on('listening', () => {{ console.log(s.address().address); s.close(); }})"
    assert subprocess.check_output([*confined_node(), "--eval", toy], text=True) == "127.0.0.1\n"
