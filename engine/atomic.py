"""Writing a file so that it is either wholly new or wholly as it was."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from engine.errors import InputError

Result = TypeVar("Result")
_WAITS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5)
_REASONS = {
    errno.ENOSPC: "the disk is full",
    errno.ENOENT: "its folder does not exist",
    errno.EACCES: "the file or its folder is read-only, or another program has the file open",
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file with the same suffix beside `path`, which replaces `path` once it is written."""
    try:
        target = Path(os.path.realpath(path))  # A link keeps pointing at the saved file.
        _check_replaceable(target)
        draft = target.with_name(f".{target.stem[:40]}.{secrets.token_hex(4)}.saving{target.suffix}")
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                with suppress(OSError):  # Memory sticks and some network drives keep no permissions.
                    shutil.copymode(target, draft)
            yield draft
            with _patiently(lambda: draft.open("rb+")) as file:
                os.fsync(file.fileno())
            _patiently(lambda: draft.replace(target))
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        reason = _REASONS.get(error.errno or 0) or error.strerror or error
        raise InputError(f"“{path.name}” could not be saved: {reason}. Nothing was overwritten.") from error


def _patiently(action: Callable[[], Result]) -> Result:
    """On Windows, a virus scanner or OneDrive holds a file for a moment after it has changed."""
    for seconds in _WAITS:
        with suppress(PermissionError):
            return action()
        time.sleep(seconds)
    return action()


def _check_replaceable(target: Path) -> None:
    """A rename would succeed on a read-only file or a device, which the user cannot have meant."""
    if not target.exists():
        return
    if not target.is_file():
        raise OSError("that name belongs to a folder or a device")
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "read-only")
