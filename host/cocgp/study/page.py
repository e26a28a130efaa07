"""Writes a finished study's tables, plots and page."""

import base64
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cocgp.files import write_atomically
from cocgp.study.folder import Folder
from cocgp.study.plan import Study
from cocgp.study.plots import draw_plots
from cocgp.study.tables import Row, cells_of, comparison_table, results_table


def write_results(
    folder: Folder, study: Study, rows: Sequence[Row]
) -> tuple[str, list[dict[str, Any]]]:
    """Gives the tables as Markdown, and each cell's summary."""
    cells = cells_of(rows, study.problems)
    tables = [table for table in (results_table(cells), comparison_table(cells)) if table]
    text = "\n\n".join(table.markdown() for table in tables)
    write_atomically(folder.path / "tables.md", text + "\n")

    plots = draw_plots(cells, folder.trace, study.algorithm)
    for plot in plots:
        (folder.path / f"{plot.name}.png").write_bytes(plot.png)

    environment = Environment(
        loader=PackageLoader("cocgp.study", "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("page.html").render(
        study=study,
        runs=len(rows),
        tables=tables,
        plots=[(plot.caption, base64.b64encode(plot.png).decode()) for plot in plots],
        versions=folder.description()["versions"],
    )
    write_atomically(folder.path / "report.html", page)
    return text, [cell.summary() for cell in cells]
