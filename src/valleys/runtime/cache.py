"""Keeping compiled kernels on disk, where any number of processes and machines may share them.

Each kernel is one file, named by a digest of all that its machine code depends on. It starts with
a checksum of that name and of the rest. So writers need no lock: two that meet write the same
kernel, and a file that is cut, mixed or misplaced is a miss. Numba's own cache numbers its files
through an index, in which two first runs can leave the wrong kernel for good.
"""

import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, config, serialize

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (valleys\S*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(caching.NullCache):
    """What a Numba dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Unlike Numba, this does not first import all that compiling needs, which takes 0.4 s."""
        with suppress(OSError):
            store, path = self._locate(signature, target_context.codegen())
            content = path.read_bytes()
            checksum, payload = content[:32], content[32:]
            if checksum == _checksum(path, payload):
                return store.rebuild(target_context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            store, path = self._locate(signature, compiled.codegen)
            if store.check_cachable(compiled):
                payload = serialize.dumps(store.reduce(compiled))
                path.write_bytes(_checksum(path, payload) + payload)

    def _locate(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        """Return Numba's packer of machine code and the kernel's file, or raise an OSError."""
        # The methods of an argument's class are compiled in too, wherever it is defined.
        sources: list[Any] = [self._function, *_classes(signature)]
        key = (
            [(one.__module__, one.__qualname__, _digest(one.__module__)) for one in sources],
            _digest("valleys.runtime.compiler"),
            [str(kind) for kind in signature],
            codegen.magic_tuple(),
            (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__),
            (config.BOUNDSCHECK, int(config.OPT), config.DEBUGINFO_DEFAULT),
        )
        try:
            store = caching.CompileResultCacheImpl(self._function)
        except RuntimeError as error:
            raise PermissionError("No folder for the cache can be written.") from error
        name = f"{self._function.__name__}-{sha256(repr(key).encode()).hexdigest()[:32]}.nbc"
        return store, Path(store.locator.get_cache_path(), name)


def _checksum(path: Path, payload: bytes) -> bytes:
    return sha256(path.name.encode() + payload).digest()


def _classes(kinds: Any) -> Iterator[type]:
    """The classes of the named tuples among some of Numba's types, at any depth."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield kind.instance_class
        if isinstance(kind, numba.types.BaseTuple):
            yield from _classes(kind.types)


def _module_name(path: Path) -> str:
    return ".".join(path.parts[len(_ROOT.parts) :]).removesuffix(".py").removesuffix(".__init__")


# Each of our modules, with its file and the time of its last change, as this process found them.
_MODULES = {
    _module_name(path): (path, path.stat().st_mtime_ns) for path in _ROOT.glob("valleys/**/*.py")
}


@cache
def _digest(module: str) -> str:
    """Fingerprint one of our modules together with all that it imports from the package."""
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {other for name in waiting for other in _read(name)[1]} - found
    return sha256(b"".join(_read(name)[0] for name in sorted(found))).hexdigest()


@cache
def _read(module: str) -> tuple[bytes, set[str]]:
    """Return the digest of a module's source, and the modules of ours that it imports."""
    if module not in _MODULES:
        raise FileNotFoundError(f"What {module} depends on is unknown.")
    path, changed = _MODULES[module]
    source = path.read_bytes()
    if path.stat().st_mtime_ns != changed:
        raise FileNotFoundError(f"The source of {module} is no longer the one that runs.")
    imported = set()
    for parent, names in _IMPORT.findall(source):
        imported |= {parent, *(parent + b"." + name for name in re.findall(rb"\w+", names))}
    return sha256(source).digest(), {name.decode() for name in imported} & _MODULES.keys()
