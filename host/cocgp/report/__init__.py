"""One self-contained HTML page about a fit."""

from pathlib import Path
from typing import TYPE_CHECKING

from cocgp.files import write_atomically

if TYPE_CHECKING:
    from cocgp.dataset import Dataset
    from cocgp.search.result import Result
    from cocgp.settings import Settings

SIGNATURE = b'(?s).{0,500}<meta name="generator" content="cocgp">'


def write_report(
    path: str | Path,
    result: "Result",
    settings: "Settings",
    data: "Dataset",
    held: "Dataset | None" = None,
) -> None:
    """`data` holds the rows that were searched, and `held` any that were kept out."""
    from cocgp.report.page import render

    write_atomically(Path(path), render(result, settings, data, held))
