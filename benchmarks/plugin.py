"""What the plugin costs a pytest run that does not use it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure


def _milliseconds(folder: str, *flags: str, **environment: str) -> float:
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *flags]
    began = time.perf_counter()
    subprocess.run(argv, cwd=folder, env=os.environ | environment, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - began)


def figures(rounds: int = 21) -> Iterator[Figure]:
    """Medians of the differences within a round, so that a drift in the machine's speed cancels out."""
    ours, all_plugins = [], []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_sum.py").write_text("def test_sum():\n    assert 1 + 1 == 2\n")
        _milliseconds(folder)
        for _ in range(rounds):
            installed = _milliseconds(folder)
            ours.append(installed - _milliseconds(folder, "-p", "no:mcp_sparring"))
            all_plugins.append(installed - _milliseconds(folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"))
    yield Figure("the plugin, in a pytest run that does not use it", statistics.median(ours), "ms", 30)
    yield Figure("the same, with the plugins of its dependencies", statistics.median(all_plugins), "ms")
