"""Reads files within a limit, and writes them so that nothing of the user's is lost."""

import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cocgp.errors import InputError

HEAD_BYTES = 4096  # of a file, in which to look for a signature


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
    """A crash leaves the old file or the new."""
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


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Keeps other commands from an output for as long as this one may write it."""
    from filelock import FileLock, Timeout

    check_writable(path)
    target = path.resolve()
    marker = target.with_name(f".{_digest(os.fsencode(target.name))[:8]}.cocgp-lock")
    try:
        lock = FileLock(marker).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another cocgp is writing {path}; choose another name") from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                marker.unlink()


def has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def check_replaceable(path: Path, kind: str, signature: bytes) -> None:
    """Refuses a file unless it starts with the pattern `signature`, or is a `remember`ed text."""
    if not has_content(path):
        return
    with path.open("rb") as file:
        if re.match(signature, file.read(HEAD_BYTES)):
            return
        file.seek(0)
        if os.path.exists(_receipt(hashlib.file_digest(file, "sha256").hexdigest())):
            return
    raise InputError(f"{path} exists and is not {kind}; pass --force to replace it")


def remember(path: Path) -> None:
    """Notes that we wrote this file's content, which may have no room for a signature."""
    with suppress(OSError):
        receipt = _receipt(_digest(path.read_bytes()))
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _receipt(digest: str) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("cocgp") / "written" / digest


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def same_file(one: Path, other: Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return one.resolve() == other.resolve()
