import errno
import itertools
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from engine.atomic import replacing
from engine.errors import InputError


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "report.pdf"
    path.write_text("old")
    return path


def write(path):
    with replacing(path) as draft:
        draft.write_text("new")


def test_the_old_file_stands_until_the_new_one_is_whole(old):
    with replacing(old) as draft:
        draft.write_text("new")
        assert (draft.parent, draft.suffix, old.read_text()) == (old.parent, ".pdf", "old")
    assert [path.read_text() for path in old.parent.iterdir()] == ["new"]


def test_a_disk_that_is_found_full_only_on_flushing(old, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="the disk is full"):
        write(old)
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(("refusals", "content"), [(3, "new"), (100, "old")])
def test_a_file_that_another_program_holds_for_a_moment(old, monkeypatch, refusals, content):
    def held(*paths):
        if next(attempts) < refusals:
            raise PermissionError(errno.EACCES, "The process cannot access the file")
        os.replace(*paths)  # noqa: PTH105

    attempts = itertools.count()
    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.raises(InputError, match="has the file open") if content == "old" else nullcontext():
        write(old)
    assert [path.read_text() for path in old.parent.iterdir()] == [content]


def test_places_that_cannot_take_a_file(tmp_path):
    with pytest.raises(InputError, match="folder does not exist"):
        write(tmp_path / "absent" / "report.pdf")
    with pytest.raises(InputError, match="belongs to a folder"):
        write(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes are Unix's")
def test_a_private_file_stays_private_and_a_link_stays_a_link(old):
    old.chmod(0o600)
    link = old.with_name("link.pdf")
    link.symlink_to(old)
    write(link)
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o600)
