"""Standard input and output as files, and the terminal's part in a run."""

import shutil
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

DASH = Path("-")
STDIN = 0


def scratch_file(name: str) -> Path:
    """Return a path that is deleted when the command ends."""
    folder = tempfile.TemporaryDirectory(prefix="valleys-", ignore_cleanup_errors=True)
    return Path(click.get_current_context().with_resource(folder), name)


def rereadable(path: Path) -> Path:
    """Return the path, or for ``-`` or a pipe a copy, since the readers look twice."""
    if path != DASH and (path.is_file() or path.is_dir()):
        return path
    copy = scratch_file("input")
    with click.open_file(str(path), "rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def print_file(path: Path) -> None:
    with path.open("rb") as source, click.open_file("-", "wb") as target:
        shutil.copyfileobj(source, target)
        target.flush()


def shows_progress() -> bool:
    return sys.stderr.isatty()


def status(title: str) -> AbstractContextManager[object]:
    """Show on a terminal, until the block ends, a step whose length is not known."""
    if not shows_progress():
        return nullcontext()
    from tqdm import tqdm

    return tqdm(desc=title, bar_format="{desc}...", leave=False)


def announce_compiling() -> None:
    """Say once, on a terminal, that Numba is compiling. Kernels from its cache raise no event."""
    if not shows_progress():
        return
    from numba.core import event
    from tqdm import tqdm

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                tqdm.write("Compiling for this machine. Later runs skip this.", file=sys.stderr)

        def on_end(self, _: object) -> None:
            pass

    click.get_current_context().with_resource(event.install_listener("numba:compile", Announcer()))


def echo(text: str, err: bool) -> None:
    """Print, with a question mark for what the stream's encoding lacks."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "replace").decode(encoding), err=err)
