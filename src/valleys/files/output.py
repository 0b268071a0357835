"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path | int] = ()) -> None:
    """Refuse now what could not be written later, or would replace an input or another output.

    An input is a file or a folder that must exist, or a file descriptor.
    """
    sources, seen = list(map(os.stat, inputs)), set()
    for path in filter(None, outputs):
        target = path.resolve()
        places = [place.stat() for place in (target, *target.parents) if place.exists()]
        if any(os.path.samestat(place, source) for place in places for source in sources):
            raise ValueError(f"Writing {path} would change the input. Choose another name.")
        if target in seen:
            raise ValueError(f"{path} is given for two outputs.")
        seen.add(target)
        with _draft(path):
            pass


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path with the same name, whose file replaces ``path`` if the block succeeds."""
    target = Path(path).resolve()
    with _draft(Path(path)) as draft:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        reason = "it is read-only" if path.is_file() else "it is a folder or a device"
        raise OSError(f"Cannot write {path}: {reason}.")
    try:
        # A file in a folder of its own gets the usual permissions, and one from mkstemp does not.
        folder = tempfile.TemporaryDirectory(prefix=".valleys-", dir=path.resolve().parent)
    except FileNotFoundError as error:
        raise OSError(f"Cannot write {path}: the folder {path.parent} does not exist.") from error
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from error
    with folder:
        yield Path(folder.name, path.name)
