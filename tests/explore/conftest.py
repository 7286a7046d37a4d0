from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    """An empty current folder, from which the reference client can be named."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
