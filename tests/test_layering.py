import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["host/cocgp", "sim/cocgp_sim", "boards/cocgp_boards", "hdl/cocgp_hdl"]


def imported(source, package):
    """The full name of everything that a module imports, however the import is written."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_in(layer, folder=""):
    sources = list((ROOT / layer / folder).rglob("*.py"))
    assert sources
    for path in sources:
        package = ".".join(path.relative_to((ROOT / layer).parent).parent.parts)
        for name in imported(path.read_text(encoding="utf-8"), package):
            yield path, name


def order_of_parts(folder):
    """A package's modules and folders, each after those that it imports. Raises on a cycle."""
    home, prefix = ROOT / LAYERS[0] / folder, ".".join(Path("cocgp", folder).parts) + "."
    parts, needs = {path.stem for path in home.iterdir()}, defaultdict(set)
    for path, name in imports_in(LAYERS[0], folder):
        if name.startswith(prefix):
            user = Path(path.relative_to(home).parts[0]).stem
            used = name.removeprefix(prefix).split(".")[0]
            # Any other name is one that the package itself gathers from its parts.
            needs[user] |= {used if used in parts else "__init__"} - {user}
    if not folder:
        needs["__init__"] |= {"estimator"}  # which it imports by name, on first use
    return list(TopologicalSorter(needs).static_order())


@pytest.mark.parametrize(
    "statement",
    [
        "import cocgp.cli",
        "from cocgp import cli",
        "from cocgp.cli import main",
        "from .. import cli",
    ],
)
def test_every_form_of_import_is_seen(statement):
    [name] = imported(f"def late():\n    {statement}", "cocgp.table")
    assert name.split(".")[:2] == ["cocgp", "cli"]


@pytest.mark.parametrize("depth", range(1, len(LAYERS)))
def test_imports_point_down(depth):
    above = {Path(layer).name for layer in LAYERS[:depth]}
    for path, name in imports_in(LAYERS[depth]):
        assert name.split(".")[0] not in above, path


def test_the_hosts_parts_import_in_one_direction():
    order = order_of_parts("")
    assert order.index("devices") < order.index("search") < order.index("cli")


def test_grapes_parts_import_in_one_direction():
    order = order_of_parts("grape")
    assert order.index("interpreter") < order.index("genotype") < order.index("search")
