"""Folders in the user's cache, each built once from the content that names it."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from cocgp_hdl.errors import ToolError


def cached(kind: str, content: Iterable[object], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills for this content. A second run waits for the first."""
    digest = hashlib.sha256(repr(list(content)).encode()).hexdigest()[:16]
    folder = user_cache_path("cocgp") / f"{kind}-{digest}"
    complete = folder / "complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what an interrupted build left
                folder.mkdir()
                build(folder)
                complete.touch()
    except OSError as error:
        raise ToolError(f"can't build {folder}: {error}") from error
    return folder
