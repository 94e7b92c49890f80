import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from engine.errors import InputError
from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.progress import Progress
from gui import jobs as jobs_module
from gui.jobs import Jobs, Pulse, Task


@pytest.fixture
def jobs(qapp):
    made = Jobs()
    yield made
    made.close()


def until_cancelled(task):
    while True:
        task.check()
        threading.Event().wait(0.002)


def test_work_runs_elsewhere_and_callbacks_here_in_order(jobs, qtbot):
    seen = []

    def work(task):
        task.publish("part")
        return threading.current_thread()

    jobs.start(
        "a", work, lambda thread: seen.append((thread, threading.current_thread())), on_partial=seen.append
    )
    qtbot.waitUntil(lambda: not jobs.busy)
    part, (worker, caller) = seen
    assert part == "part"
    assert caller is threading.main_thread()
    assert worker is not caller


def test_cancel_stops_work_that_made_its_own_progress_and_no_later_job(jobs, qtbot):
    kept, began, done = Progress(), threading.Event(), []

    def endless(_):
        began.set()
        until_cancelled(kept)

    jobs.start("a", lambda task: map_blocks(endless, [1, 2], 2 * BLOCK_ROWS, kept))
    qtbot.waitUntil(began.is_set)
    jobs.cancel("a")
    qtbot.waitUntil(lambda: all(thread.name != "job a" for thread in threading.enumerate()))
    jobs.start("b", lambda task: map_blocks(abs, [-1, -2], 2 * BLOCK_ROWS, kept), done.extend)
    qtbot.waitUntil(lambda: done == [1, 2])


def test_a_newer_job_drops_even_a_finished_older_one(jobs, qtbot):
    seen, go = [], threading.Event()
    jobs.start("a", lambda task: go.wait() and "old", seen.append, on_stop=lambda: seen.append("stop"))
    qtbot.waitUntil(lambda: any(thread.name == "job a" for thread in threading.enumerate()))
    older = next(thread for thread in threading.enumerate() if thread.name == "job a")
    go.set()
    older.join()
    jobs.start("a", lambda task: "new", seen.append)
    qtbot.waitUntil(lambda: not jobs.busy)
    assert seen == ["new"]


def test_cancel_stops_shown_jobs_at_once_and_leaves_quiet_ones(jobs, qtbot):
    stopped = []

    def work(task):
        task.report("Half way", 0.5)
        until_cancelled(task)

    jobs.start("shown", work, label="Working", on_stop=lambda: stopped.append(True))
    jobs.start("quiet", until_cancelled)
    qtbot.waitUntil(lambda: jobs.activity == ("Half way", 0.5))
    jobs.cancel_shown()
    assert (jobs.activity, jobs.keys, stopped) == (None, ["quiet"], [True])


@pytest.mark.parametrize(("error", "signal"), [(InputError("no"), "refused"), (KeyError("x"), "crashed")])
def test_errors_reach_the_window(jobs, qtbot, error, signal):
    def work(task):
        raise error

    with qtbot.waitSignal(getattr(jobs, signal)) as caught:
        jobs.start("a", work)
    assert caught.args == [error]


def test_closing_joins_and_nothing_starts_afterwards(jobs, qtbot):
    before = threading.active_count()
    jobs.start("a", until_cancelled)
    qtbot.waitUntil(lambda: threading.active_count() == before + 1)
    jobs.start("not yet begun", until_cancelled)
    jobs.close()
    jobs.start("b", until_cancelled)
    qtbot.wait(20)
    assert threading.active_count() == before


def test_the_engine_is_loaded_behind_the_window():
    wanted = {
        "engine.analyses.run",
        "engine.analyses.reports",
        "engine.data.reading.load",
        "engine.plots.draw",
    }
    code = f"import sys, gui.jobs; gui.jobs.load_engine(); assert {wanted} <= set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize(("late", "resumes"), [(0.01, 0.01), (0.05, 0.15), (0.5, 0.5)])
def test_work_gives_way_to_a_late_window_but_not_for_long(jobs, monkeypatch, late, resumes):
    now = [0.0]
    clock = SimpleNamespace(
        perf_counter=lambda: now[0], sleep=lambda seconds: now.append(now.pop() + seconds)
    )
    monkeypatch.setattr(jobs_module, "time", clock)
    pulse = Pulse(jobs)
    pulse._beat()
    now[0] = late
    Task("", print, pulse).check()
    assert now[0] == pytest.approx(resumes, abs=0.003)
