"""Released packages for the slow tests, installed once."""

import shutil
import subprocess

import pytest

from mcp_sparring.environments.cache import installed

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs `npm` on PATH")


def from_npm(label, *packages):
    """The folder that has their node_modules."""

    def install(folder):
        subprocess.run(
            ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", *packages], check=True
        )

    return installed(label, packages, install, print)
