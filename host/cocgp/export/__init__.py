"""A model's formula as text, code or a circuit. Each target is one module with a `render`."""

import logging
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cocgp.errors import InputError
from cocgp.files import check_replaceable, check_writable, remember, write_atomically

if TYPE_CHECKING:
    from cocgp.export.amaranth import FormulaCircuit
    from cocgp.model import Model
    from cocgp_hdl.number import Format

log = logging.getLogger(__name__)

TARGETS = ("sympy", "latex", "python", "c", "verilog", "dot")
# How each export begins. SymPy's and LaTeX's are the bare formula, so they are remembered instead.
SIGNATURE = rb'(//|""").*found by cocgp|// Streams training rows|digraph formula \{\s+rankdir=LR;'


class Export(NamedTuple):
    text: str
    facts: dict[str, Any]  # in fixed point: the ports, the area, the error and its proof
    folder: dict[str, str] | None = None  # names and texts, if `write` fills a folder

    def write(self, out: str | Path, force: bool = True) -> list[Path]:
        """Without `force`, replaces only earlier exports."""
        files = {Path(out): self.text}
        if self.folder:
            files = {Path(out, name): text for name, text in self.folder.items()}
            try:
                Path(out).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"can't make the folder {out}: {error.strerror}") from None
        for path, text in files.items():
            check_writable(path)
            if not force and not _holds(path, text.encode()):
                check_replaceable(path, "an earlier export", SIGNATURE)
        for path, text in files.items():
            write_atomically(path, text)
            remember(path)
        return list(files)


def _holds(path: Path, content: bytes) -> bool:
    return path.exists() and path.stat().st_size == len(content) and path.read_bytes() == content


def export(
    model: "Model",
    to: str,
    index: int | None = None,
    format: "Format | str | None" = None,
    out: str | Path | None = None,
    max_error: float | None = None,
) -> str:
    """The chosen formula, or the front's entry `index`, as source text for one of `TARGETS`.

    `format`, which is `auto` or a name like Q16.16, makes C fixed-point, and sets the arithmetic
    of Verilog. Code is refused if it misses the model's specification, or in fixed point if it
    strays from the formula by more than `max_error`, in the target's units. With
    `out`, the text also goes to that file; Verilog fills that folder with a test bench beside it.
    """
    result = render(model, to, index, format, max_error)
    if out is not None:
        result.write(out)
    return result.text


def render(
    model: "Model",
    to: str,
    index: int | None = None,
    format: "Format | str | None" = None,
    max_error: float | None = None,
) -> Export:
    """As `export`, with the facts that were measured on the way, and nothing written."""
    if to not in TARGETS:
        raise InputError(f"can't export to {to!r}; choose from {', '.join(TARGETS)}")
    index = model.place(index)
    if to == "verilog" or (to == "c" and format is not None):
        from cocgp.circuits.deployment import deploy

        module = import_module(f"{__name__}.{'c_fixed' if to == 'c' else to}")
        return module.render(deploy(model, index, format, max_error))
    from cocgp.circuits.request import Request

    request = Request(model, index, max_error)
    if format is not None or (max_error is not None and request.specified is None):
        raise InputError(
            "--format and --max-error are for fixed point: use --to verilog, or --to c --format"
        )
    if missed := request.missed():
        if to in ("python", "c"):
            raise missed
        log.warning("%s", missed)  # the formula's text is what a user needs to see why
    return Export(import_module(f"{__name__}.{to}").render(model, index), {})


def component(
    model: "Model",
    index: int | None = None,
    format: "Format | str | None" = None,
    max_error: float | None = None,
) -> "FormulaCircuit":
    """The circuit that the Verilog export holds, as an Amaranth component."""
    from cocgp.circuits.deployment import deploy
    from cocgp.export.amaranth import FormulaCircuit

    return FormulaCircuit(deploy(model, model.place(index), format, max_error))
