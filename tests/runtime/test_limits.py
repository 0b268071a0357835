import os
from types import SimpleNamespace

import joblib
import numpy as np
import psutil
import pytest

import valleys
from valleys.runtime import job, memory
from valleys.runtime.job import count_threads
from valleys.runtime.memory import memory_limit, require_memory

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A machine of 64 cores and 256 GB, and the cgroup that holds this process's own cgroup."""
    outer = tmp_path / "cgroup" / "pod"
    (outer / "ours").mkdir(parents=True)
    (outer / "ours" / "memory.max").write_text("max\n")
    (tmp_path / "membership").write_text("0::/pod/ours\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", outer.parent)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=256 * 10**9))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(job, "_within_quota", job._within_quota.__wrapped__)
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    return outer


@pytest.mark.parametrize("threads", [64, 3, 1])
def test_threads_follow_the_containers_quota(container, monkeypatch, threads):
    monkeypatch.setattr(joblib, "cpu_count", lambda: threads)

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


def test_the_memory_limit_of_an_old_cgroup_is_found_at_the_containers_root(container):
    assert memory_limit() == 256 * 10**9
    memory._MEMBERSHIP.write_text("5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n")
    (folder := container.parent / "memory").mkdir()
    (folder / "memory.limit_in_bytes").write_text("8000\n")

    assert memory_limit() == 8000


def test_a_job_too_large_for_the_container_is_refused(container):
    (container / "memory.max").write_text(f"{10**8}\n")

    with pytest.raises(MemoryError, match=r"container has 0\.1 GB"):
        valleys.optics(np.random.default_rng(0).random((10**6, 2)))
