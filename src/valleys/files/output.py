"""Writing a file whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path | int] = ()) -> None:
    """Refuse now what could not be written later, or would replace an input or another output.

    An input is a file or a folder that must exist, or a file descriptor.
    """
    sources, seen = set(map(_identity, inputs)), set()
    for path in filter(None, outputs):
        target = path.resolve()
        if any(_identity(each) in sources for each in (target, *target.parents) if each.exists()):
            raise ValueError(f"Writing {path} would change the input. Choose another name.")
        if target in seen:
            raise ValueError(f"{path} is given for two outputs.")
        seen.add(target)
        with _draft(path):
            pass


def _identity(file: Path | int) -> object:
    """Some drives on Windows give all their files the inode 0, so that only the path tells."""
    status = os.stat(file)  # noqa: PTH116
    if status.st_ino:
        return status.st_dev, status.st_ino
    return file if isinstance(file, int) else file.resolve()


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path with the same name, whose file replaces ``path`` if the block succeeds."""
    target = Path(path).resolve()
    with _draft(Path(path)) as draft:
        yield draft
        with draft.open("r+b") as file:  # A network drive may tell only now that it is full.
            os.fsync(file)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        reason = "it is read-only" if path.is_file() else "it is a folder or a device"
        raise OSError(f"Cannot write {path}: {reason}.")
    if not path.resolve().parent.exists():
        raise OSError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    # A file in a folder of its own gets the usual permissions, and one from mkstemp does not. On
    # Windows it would inherit those of a private folder, and keep them when it is moved.
    folder = path.resolve().with_name(f".valleys-{secrets.token_hex(8)}")
    try:
        folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
        yield folder / path.name
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        failure = type(error)(f"Cannot write {path}: {reason}.")
        failure.errno = error.errno
        raise failure from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)
