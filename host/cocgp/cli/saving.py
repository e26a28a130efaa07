"""Keeps a fit's work on disk as it goes, and takes it up again."""

import json
import logging
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from cocgp.cli.settings_options import option_name
from cocgp.errors import InputError
from cocgp.settings import Settings
from cocgp.storage import Run, Saved, load, save
from cocgp.wording import counted

if TYPE_CHECKING:
    from cocgp.search.result import Result

log = logging.getLogger(__name__)

_SAVE_SECONDS = 1.0
_SAVE_SHARE = 0.02  # of the search's time, at most
_BUDGETS: dict[str, Any] = {"time": None, "generations": None}
_WORKERS: dict[str, Any] = {"jobs": 1, "scheduler": None}


@dataclass
class Saver:
    path: Path
    settings: Settings
    fingerprint: str
    missing: tuple[str, ...]
    split_by_line: bool = False
    generations: int = 0  # that the file holds already
    _due: float = 0.0
    _failed: bool = False

    def save(self, result: "Result") -> bool:
        """A resumed search repeats its last stretch; until it catches up, the file is better."""
        if result.generations < self.generations:
            return False
        checkpoint = json.dumps(result.checkpoint)
        settings = asdict(self.settings)
        run = Run(settings, self.fingerprint, result.generations, checkpoint, self.split_by_line)
        save(self.path, Saved(result.model, self.missing, run))
        return True

    def save_if_due(self, result: "Result") -> None:
        """A full disk doesn't end the search: there may be room again by its end."""
        if (start := time.monotonic()) < self._due:
            return
        try:
            self.save(result)
        except InputError as error:
            if not self._failed:
                log.warning("Still searching, but %s", error)
            self._failed = True
        self._due = start + max(_SAVE_SECONDS, (time.monotonic() - start) / _SAVE_SHARE)


@dataclass(frozen=True)
class Earlier:
    """A saved search that is to go on."""

    path: Path
    saved: Saved
    run: Run

    @classmethod
    def load(cls, path: Path) -> "Earlier":
        saved = load(path)
        if saved.run is None:
            raise InputError(f"can't resume {path}: it holds a model but no search")
        return cls(path, saved, saved.run)

    def settings(self, given: dict[str, Any]) -> Settings:
        """The saved settings. Only budgets and workers may be given anew."""
        try:
            before = asdict(TypeAdapter(Settings).validate_python(self.run.settings))
        except ValidationError:
            raise InputError(f"can't resume {self.path}: its settings are damaged") from None
        for name, value in given.items():
            if name not in _BUDGETS | _WORKERS and value != before[name]:
                was = "not given" if before[name] is None else before[name]
                raise InputError(
                    f"can't resume {self.path} with another {option_name(name)} (it was {was})"
                )
        if given.get("generations", math.inf) < self.run.generations:
            raise InputError(
                f"{self.path} has run {self.run.generations:,} generations already; "
                "--generations counts from the start, so give more"
            )
        lifted = _BUDGETS if _BUDGETS.keys() & given.keys() else {}
        return Settings(**(before | lifted | _WORKERS | given))

    def checkpoint(self, fingerprint: str) -> dict[str, Any]:
        if fingerprint != self.run.data:
            model = self.saved.model
            raise InputError(
                f"can't resume {self.path} on other data: it fits {model.target!r} from "
                f"{counted(model.measured, 'feature')}, and needs the same rows and table options"
            )
        return json.loads(self.run.checkpoint)
