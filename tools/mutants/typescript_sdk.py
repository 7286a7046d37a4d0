"""A copy of the TypeScript SDK with a switch in each `if`."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from mcp_sparring.environments import resolve
from tools.mutants.switches import VARIABLE, Rewritten, numbered

CLIENT = "typescript-sdk@2.6.0"
_SOURCES = (
    "client/streamableHttp.ts",
    "client/sse.ts",
    "client/stdio.ts",
    "shared/stdio.ts",
    "shared/protocol.ts",
    "client/auth.ts",
)


def rewrite(folder: Path) -> Rewritten:
    launch = resolve(CLIENT, extra=["acorn@8"], progress=lambda line: print(line, file=sys.stderr))
    node, *start, installed, package = launch.argv
    shutil.copytree(installed, folder, dirs_exist_ok=True)
    program = [node, str(Path(__file__).with_name("add_switches.mjs")), str(folder), VARIABLE, *_SOURCES]
    places = json.loads(subprocess.run(program, stdout=subprocess.PIPE, check=True).stdout)
    return Rewritten(replace(launch, argv=[node, *start, str(folder), package]), numbered(places))
