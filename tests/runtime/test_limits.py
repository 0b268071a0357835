import os

import joblib
import numpy as np
import proclimits
import pytest
from proclimits import _cgroup

import valleys
from valleys.runtime import job
from valleys.runtime.job import count_threads
from valleys.runtime.memory import memory_limit, require_memory

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A machine of 64 cores and 256 GB, and the cgroup that holds this process's own cgroup."""
    outer = tmp_path / "cgroup" / "pod"
    files = {
        "_PROC_SELF_CGROUP": "0::/pod/ours\n",
        "_PROC_SELF_MOUNTINFO": f"30 20 0:26 / {outer.parent} rw - cgroup2 cgroup2 rw\n",
        "_PROC_MEMINFO": "MemTotal: 250000000 kB\n",
        "_SYS_CPU_ONLINE": "0-63\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(_cgroup, name, tmp_path / name)
    (outer / "ours").mkdir(parents=True)
    for group in outer, outer / "ours":
        (group / "cpu.max").write_text("max 100000\n")
        (group / "memory.max").write_text("max\n")
        (group / "memory.current").write_text("1000\n")
        (group / "memory.stat").write_text("inactive_file 0\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(job, "_quota", job._quota.__wrapped__)
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    proclimits.clear_cache()
    yield outer
    proclimits.clear_cache()


@pytest.mark.parametrize(("quota", "threads"), [("max", 64), ("250000", 3), ("20000", 1)])
def test_threads_follow_the_containers_quota(container, quota, threads):
    (container / "cpu.max").write_text(f"{quota} 100000\n")

    assert [count_threads(n) for n in (None, -1, -2, 9)] == [*[threads] * 2, threads - 1 or 1, 9]


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
@pytest.mark.parametrize(
    ("text", "threads"), [("3", 3), ("4,2", 4), ("99", 64), ("", 64), ("0", 64)]
)
def test_threads_follow_the_limits_in_the_environment(container, monkeypatch, name, text, threads):
    monkeypatch.setenv(name, text)

    assert (count_threads(None), count_threads(9)) == (threads, 9)


def test_a_worker_of_joblib_keeps_to_its_share():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(count_threads)(None)]) == [1]


def test_what_the_process_holds_counts_against_the_containers_memory(container):
    (container / "memory.max").write_text(f"{50 * 10**9}\n")

    assert memory_limit() == 50 * 10**9
    require_memory(30 * 10**9, "This")
    with pytest.raises(MemoryError, match=r"container has 50\.0 GB"):
        require_memory(50 * 10**9 - 1000, "This")


def test_a_job_too_large_for_the_container_is_refused(container):
    (container / "memory.max").write_text(f"{10**8}\n")

    with pytest.raises(MemoryError, match=r"container has 0\.1 GB"):
        valleys.optics(np.random.default_rng(0).random((10**6, 2)))
