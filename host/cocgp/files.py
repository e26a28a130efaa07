"""Reads files within a limit, and writes them so that a crash leaves the old one or the new."""

import os
import secrets
import tempfile
from pathlib import Path

from cocgp.errors import InputError


def read_bounded(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than {limit / 10**6:g} MB")
    return content


def write_atomically(path: Path, text: str) -> None:
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.cocgp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def check_writable(path: Path) -> None:
    """Finds out now what `write_atomically` would find out after the work."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"can't write {path}: it is not an ordinary file")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"can't write {path}: it is read-only")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None


def same_file(one: Path, other: Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return one.resolve() == other.resolve()
