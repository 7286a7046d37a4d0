"""Imports go down only, and make no cycle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import mcp_sparring
import mcp_sparring_mock

#: From the bottom. A part may import those of lower layers.
LAYERS = [
    ["mcp_sparring_mock", "errors"],
    ["settings"],
    ["catalogue"],
    ["report"],
    ["clients"],
    ["environments"],
    ["bench"],
    ["checks", "scripted"],
    ["suite"],
    ["explore", "serving", "adapter_check", "plugin"],
    ["cli"],
    ["__main__"],
]
FORMS = ("mcp_sparring.clients.adapter", "mcp_sparring.clients.agent")
#: They run in a client's environment, which has nothing else of ours.
ALONE = {"kit": {"kit"}, "adapters": {"kit", "adapters"}}
#: The suite and the kit each have one end of it.
BOTH_ENDS = "mcp_sparring.kit.forking"


def modules():
    for package in (mcp_sparring, mcp_sparring_mock):
        root = Path(package.__file__).parent
        for path in root.rglob("*.py"):
            if "starters" not in path.parts:
                name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
                yield name.removesuffix(".__init__"), path


def imported(path, known):
    """Also inside functions, where a cycle could hide. Only annotations are exempt."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in known else node.module for name in names)


PATHS = dict(modules())
GRAPH = {name: PATHS.keys() & set(imported(path, PATHS)) for name, path in PATHS.items()}
EDGES = [(name, other) for name, others in GRAPH.items() for other in others if other != "mcp_sparring"]


def part(name):
    top, *rest = name.split(".")
    return rest[0] if top == "mcp_sparring" else top


def test_imports_go_down():
    layer = {name: number for number, names in enumerate(LAYERS) for name in names}

    def allowed(importer, other):
        if importer in ALONE or other in ALONE:
            return other in ALONE.get(importer, ())
        return importer == other or layer[other] < layer[importer]

    assert len(EDGES) > 500
    assert not [edge for edge in EDGES if edge[1] != BOTH_ENDS and not allowed(*map(part, edge))]
    assert not GRAPH[BOTH_ENDS]


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH)


def test_checks_share_steps_only_through_the_bench():
    assert not [edge for edge in EDGES if {*map(part, edge)} == {"checks"}]


def test_checks_do_not_know_the_form_of_their_client():
    judging = [edge for edge in EDGES if part(edge[0]) in ("bench", "checks", "scripted")]
    assert not [edge for edge in judging if edge[1].startswith(FORMS)]
