"""A study's folder: its description, a row for each finished run, and the runs' traces."""

import csv
import hashlib
import io
import json
import logging
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cocgp.errors import InputError
from cocgp.files import write_atomically
from cocgp.study.plan import Record, Run, Study

log = logging.getLogger(__name__)

Key = tuple[str, str, int]

DESCRIPTION = "study.json"
LOCK = ".lock"


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("cocgp", "numba", "numpy", "scipy")}
    return packages | {"python": platform.python_version(), "machine": platform.machine()}


class Folder:
    """Killed at any instant, it loses only the runs under way."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = path / "runs.csv"

    @classmethod
    @contextmanager
    def claim(cls, path: Path, study: Study) -> Iterator["Folder"]:
        """Opens a folder that is new, empty or this study's own, for this process alone."""
        folder = cls(path)
        try:
            path.mkdir(parents=True, exist_ok=True)
            folder._refuse_other_contents(study)
            lock = FileLock(path / LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"another process is running the study in {path}") from None
        except OSError as error:
            raise InputError(f"can't use {path} as the study's folder: {error.strerror}") from None
        with lock:
            if not (path / DESCRIPTION).exists():
                description = {"study": study.model_dump(), "versions": versions()}
                write_atomically(path / DESCRIPTION, json.dumps(description, indent=2))
            if (earlier := folder.description()["versions"]) != versions():
                log.warning("This study began under other versions: %s", earlier)
            if folder.table.exists():
                content = folder.table.read_bytes()
                os.truncate(folder.table, content.rfind(b"\n") + 1)  # a row cut short
            (path / "traces").mkdir(exist_ok=True)
            yield folder

    def _refuse_other_contents(self, study: Study) -> None:
        if (self.path / DESCRIPTION).exists():
            held, wanted = self.description()["study"], study.model_dump()
            if differing := [name for name in wanted if held.get(name) != wanted[name]]:
                raise InputError(
                    f"{self.path} holds a different study (its {differing[0]}: "
                    f"{json.dumps(held.get(differing[0]))}); choose another folder"
                )
        elif any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise InputError(f"{self.path} holds other files; choose a new or empty folder")

    def description(self) -> dict[str, Any]:
        try:
            content = json.loads((self.path / DESCRIPTION).read_bytes())
            return {part: dict(content[part]) for part in ("study", "versions")}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path / DESCRIPTION} doesn't describe a study") from None

    def rows(self) -> dict[Key, dict[str, Any]]:
        if not self.table.exists():
            return {}
        try:
            with self.table.open(newline="", encoding="utf-8") as file:
                rows = [_parsed(row) for row in csv.DictReader(file)]
            return {(row["problem"], row["method"], row["seed"]): row for row in rows}
        except (ValueError, KeyError, TypeError, AttributeError, csv.Error):
            raise InputError(f"{self.table} has been altered, so the study can't go on") from None

    def add(self, run: Run, record: Record) -> None:
        write_atomically(self._trace_path(run.key), json.dumps(record.trace))
        with self.table.open("ab") as file:
            file.write(_csv([record.row], header=file.tell() == 0).encode())
            file.flush()
            os.fsync(file.fileno())

    def sort(self, runs: Sequence[Run]) -> list[dict[str, Any]]:
        """Puts the finished rows in the plan's order, which the workers' timing doesn't affect."""
        finished = self.rows()
        rows = [finished[run.key] for run in runs]
        write_atomically(self.table, _csv(rows, header=True))
        return rows

    def trace(self, row: dict[str, Any]) -> dict[str, list[Any]]:
        path = self._trace_path((row["problem"], row["method"], row["seed"]))
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError):
            raise InputError(f"{path} is missing or damaged, so no plots can be drawn") from None

    def _trace_path(self, key: Key) -> Path:
        problem, method, seed = key
        digest = hashlib.sha256(method.encode()).hexdigest()[:12]
        return self.path / "traces" / f"{problem}-{digest}-{seed}.json"


def _parsed(row: dict[str, str]) -> dict[str, Any]:
    return {
        name: text if name in ("problem", "method") else json.loads(text.lower() or "null")
        for name, text in row.items()
    }


def _csv(rows: Sequence[dict[str, Any]], header: bool) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
