import os
from multiprocessing.connection import _ConnectionBase

import pytest

from engine.data.reading.child import run_in_child
from engine.errors import InputError
from engine.progress import Progress


def die(progress):
    os._exit(1)


def lack_a_file(progress):
    raise FileNotFoundError("visits.xlsx")


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_a_reader_that_dies_is_a_plain_refusal(monkeypatch, as_on_windows):
    def broken(*_):
        raise BrokenPipeError

    if as_on_windows:
        monkeypatch.setattr(_ConnectionBase, "poll", broken)
    with pytest.raises(InputError, match="could not be read"):
        run_in_child(die, Progress())


def test_a_readers_own_error_is_not_taken_for_its_death():
    with pytest.raises(FileNotFoundError):
        run_in_child(lack_a_file, Progress())
