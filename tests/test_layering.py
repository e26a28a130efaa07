import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["host/cocgp", "sim/cocgp_sim", "boards/cocgp_boards", "hdl/cocgp_hdl"]


@pytest.mark.parametrize("depth", range(1, len(LAYERS)))
def test_imports_point_down(depth):
    above = {Path(layer).name for layer in LAYERS[:depth]}
    sources = list((ROOT / LAYERS[depth]).rglob("*.py"))
    assert sources
    for path in sources:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert not above & {name.split(".")[0] for name in names}, path


def test_the_hosts_parts_import_in_one_direction():
    imports = defaultdict(set)
    for path in (ROOT / LAYERS[0]).rglob("*.py"):
        part = path.relative_to(ROOT / LAYERS[0]).parts[0].removesuffix(".py")
        imports[part] |= set(re.findall(r"from cocgp\.(\w+)", path.read_text("utf-8"))) - {part}
    order = list(TopologicalSorter(imports).static_order())  # raises if there is a cycle
    assert order.index("devices") < order.index("search") < order.index("cli")
