import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import caching, config

from valleys import runtime
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import first_lanes

PACKAGE = {
    "__init__.py": "",
    "scale.py": "FACTOR = 2",
    "loop.py": """
from valleys.runtime.kernel import by_type, kernel

@by_type
def apply(self, value):
    return self.apply(value)

@kernel
def run(rule, value):
    return apply(rule, value)
""",
    "rule.py": """
from typing import NamedTuple
from valleys import scale

class Rule(NamedTuple):
    shift: int = 0

    def apply(self, value):
        return value * scale.FACTOR + self.shift
""",
}
IMPORTS = "from valleys.loop import run; from valleys.rule import Rule; "
REPORT = "print(run(Rule(), 10), len(run.stats.cache_hits))"


def triple(value):
    return 3 * value


triple.__module__ = first_lanes.__module__  # Only our own modules' kernels are cached.


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def is_hit(value=1):
    """Run the kernel as a new process would, and say whether it came from the cache."""
    fresh = kernel(triple)
    assert fresh(value) == 3 * value
    return bool(fresh.stats.cache_hits)


def test_each_signature_and_setting_has_a_file_of_its_own(folder, monkeypatch):
    assert [is_hit(1), is_hit(0.5), is_hit(1), is_hit(0.5)] == [False, False, True, True]
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)
    assert not is_hit(1)
    monkeypatch.setattr(numba, "__version__", "0.1")
    assert not is_hit(1)
    assert len([path for path in folder.rglob("*") if path.is_file()]) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: own[:-99] + bytes([own[-99] ^ 1]) + own[-98:],
        lambda own, other: other,
    ],
    ids=["empty", "cut", "one bit", "another kernel"],
)
def test_a_damaged_file_is_a_miss_and_is_mended(folder, damage):
    is_hit(0.5)
    [own] = folder.rglob("*.nbc")
    is_hit(1)
    [other] = set(folder.rglob("*.nbc")) - {own}

    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))

    assert [is_hit(0.5), is_hit(0.5)] == [False, True]


def test_a_file_that_can_be_neither_read_nor_written_is_a_miss(folder):
    is_hit()
    [path] = folder.rglob("*.nbc")
    path.unlink()
    path.mkdir()

    assert [is_hit(), is_hit()] == [False, False]


def test_kernels_work_with_no_folder_for_their_cache(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    assert [is_hit(), is_hit()] == [False, False]


def test_a_kernel_from_outside_the_package_is_not_cached(folder):
    assert kernel(lambda values: values[0])(np.ones(1)) == 1
    assert not list(folder.rglob("*.nbc"))


def test_machine_code_follows_the_source_of_an_arguments_class(tmp_path):
    package = tmp_path / "valleys"
    shutil.copytree(Path(runtime.__file__).parent, package / "runtime")
    for name, source in PACKAGE.items():
        (package / name).write_text(source)

    def run(between=""):
        command = [sys.executable, "-B", "-c", IMPORTS + between + REPORT]
        variables = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    # An upgrade under a running program must not file the old code under the new source.
    assert run("open('valleys/scale.py', 'w').write('FACTOR = 3'); ") == ["20", "0"]
    assert run() == ["30", "0"]
    assert run() == ["30", "1"]
    (package / "scale.py").write_text("FACTOR = 4")
    assert run() == ["40", "0"]
