"""A copy of the Python SDK with a switch in each `if`."""

import ast
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from mcp_sparring.environments import resolve
from tools.mutants.switches import VARIABLE, Rewritten, numbered

CLIENT = "python-sdk@2.4.1"
#: The transports, the dispatcher and the login that the adapter uses by default.
_FILES = (
    "client/streamable_http.py",
    "client/sse.py",
    "client/stdio.py",
    "shared/_httpx_utils.py",
    "shared/jsonrpc_dispatcher.py",
    "client/oauth/_*.py",
)
_SWITCH = f"""
import mmap, os

with open(os.environ["{VARIABLE}"], "r+b") as file:
    board = mmap.mmap(file.fileno(), 0)

def on(number):
    board[3 + number] = 1
    return int.from_bytes(board[:4], "little") != number
"""


def _only_logs(statements: list[ast.stmt]) -> bool:
    return all(ast.unparse(each).startswith(("logger.", "warnings.warn(")) for each in statements)


def add_switches(source: str, file: str, places: list[tuple[str, str, int]]) -> str:
    """The source with a switch in each `if` of a function. Their places are appended."""

    def visit(node: ast.AST, names: list[str], in_function: bool) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names, in_function = [*names, node.name], in_function or not isinstance(node, ast.ClassDef)
        elif isinstance(node, ast.If) and in_function and not _only_logs(node.body + node.orelse):
            places.append((file, ".".join(names), node.lineno))
            switch = ast.parse(f"__import__('mutants_switch').on({len(places)})", mode="eval").body
            node.test = ast.BoolOp(ast.And(), [node.test, switch])
        for child in ast.iter_child_nodes(node):
            visit(child, names, in_function)

    tree = ast.parse(source)
    visit(tree, [], False)
    return ast.unparse(tree)


def write_switch(folder: Path) -> None:
    (folder / "mutants_switch.py").write_text(_SWITCH, encoding="utf-8")


def rewrite(folder: Path) -> Rewritten:
    launch = resolve(CLIENT, progress=lambda line: print(line, file=sys.stderr))
    [installed] = Path(launch.argv[0]).parents[1].glob("lib/*/site-packages/mcp")
    package = Path(shutil.copytree(installed, folder / "mcp"))
    places: list[tuple[str, str, int]] = []
    for path in (path for pattern in _FILES for path in sorted(package.glob(pattern))):
        source = add_switches(path.read_text(encoding="utf-8"), str(path.relative_to(package)), places)
        path.write_text(source, encoding="utf-8")
    write_switch(folder)
    return Rewritten(replace(launch, env={**launch.env, "PYTHONPATH": str(folder)}), numbered(places))
