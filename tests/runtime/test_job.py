import _thread
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import naive
import valleys
from valleys.runtime.job import Job

POINTS = np.random.default_rng(0).normal(size=(30_000, 2))


def test_results_come_in_order_from_no_more_threads_than_allowed():
    for n_jobs in 1, 3:
        with Job(n_jobs) as job:
            results = job.map(lambda start, stop: (start, stop, threading.get_ident()), 1000, 7)
        assert [result[:2] for result in results] == [
            (n, min(n + 7, 1000)) for n in range(0, 1000, 7)
        ]
        assert len({result[2] for result in results}) <= n_jobs


def test_ctrl_c_stops_all_threads():
    started = []

    def work(start, stop):
        started.append(start)
        if start == 5:
            _thread.interrupt_main()
        threading.Event().wait(0.002)

    with pytest.raises(KeyboardInterrupt), Job(2) as job:
        job.map(work, 5000, 1)
    assert len(started) < 5000


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), Job(2) as job:
        job.map(lambda start, stop: 1 / (start - 50), 100, 1)


def test_two_callers_at_once():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(valleys.optics, [POINTS, POINTS])
    naive.assert_same_ordering(first, valleys.optics(POINTS, n_jobs=1))
    naive.assert_same_ordering(second, first)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork():
    expected = valleys.optics(POINTS)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        naive.assert_same_ordering(pool.apply(valleys.optics, [POINTS]), expected)


def test_progress_goes_to_standard_error(capsys):
    valleys.optics(POINTS, progress=True)
    output = capsys.readouterr()
    assert not output.out
    assert "Neighbours" in output.err


def test_importing_is_light_and_the_engine_needs_no_scikit_learn():
    script = (
        "import sys, valleys; assert 'numba' not in sys.modules;"
        "valleys.cluster([[0.0], [1.0], [3.0]]); assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("total", [0, 1, 9, 10, 21, 1000])
def test_shrinking_blocks_cover_the_range_once(total):
    with Job(3) as job:
        blocks = job.map(range, total, 100, least=10)
    sizes = [len(block) for block in blocks]
    assert [number for block in blocks for number in block] == list(range(total))
    assert sizes[:-1] == sorted(sizes[:-1], reverse=True)
    assert all(min(10, total) <= size <= 100 for size in sizes)


@pytest.mark.parametrize("count", [1, 2**16, 2**17 + 5])
def test_running_totals_carry_over_from_block_to_block(count):
    values = np.random.default_rng(0).integers(9, size=count)
    with Job(3) as job:
        job.accumulate(totals := values.copy())
    assert np.array_equal(totals, values.cumsum())


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_pipe_works_on_each_item_once_and_passes_errors_on(n_jobs):
    done = []
    with Job(n_jobs) as job:
        job.pipe(iter(range(200)), done.append)
        with pytest.raises(ZeroDivisionError):
            job.pipe(iter(range(200)), lambda item: 1 / (item - 150))
    assert sorted(done) == list(range(200))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("total", [1, 50])
def test_the_caller_does_its_other_work_once_and_may_map_in_it(threads, total):
    inner = []
    with Job(threads) as job:

        def meanwhile():
            inner.extend(job.map(lambda start, _: start, 4, 1))

        outer = job.map(lambda start, _: start, total, 1, meanwhile=meanwhile)

    assert (inner, outer) == ([0, 1, 2, 3], list(range(total)))
