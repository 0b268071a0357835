"""How every command behaves: help under headings, and errors in a line or two."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from valleys.cli.options import for_command
from valleys.tables.wording import Message


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Group(click.Group):
    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_errors():
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: click.Context) -> Any:
        with _stopped_by_signals(), _plain_errors(), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
            return super().invoke(ctx)


@contextmanager
def _stopped_by_signals() -> Iterator[None]:
    """Unwind on Ctrl-C or a request to end, so that drafts are deleted, and say so in a line."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # Another would break into the clearing up.
            raise KeyboardInterrupt

    names = ["SIGINT", "SIGTERM", "SIGHUP"] * (
        threading.current_thread() is threading.main_thread()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # nohup has a signal ignored, and it must stay so.
    usual = {
        each: signal.signal(each, stop)
        for each in numbers
        if signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield
    except BaseException as error:  # A library may have made an error of its own of it.
        if not received:
            raise
        click.echo("Error: Interrupted.", err=True)
        raise click.exceptions.Exit(128 + received[0]) from error
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        # With no context, click leaves out its three lines on usage.
        raise click.UsageError(error.format_message()) from error
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get("VALLEYS_DEBUG"):
            raise
        raise click.ClickException(printable(_describe(error))) from error


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    text = error.args[0] if [*map(type, error.args)] == [Message] else str(error)
    first_line = for_command(text).partition("\n")[0]
    if isinstance(error, MemoryError):
        advice = " Parquet and .npy can be spread over a cluster with --scheduler."
        return f"There is not enough memory. {first_line}{advice}"
    if isinstance(error, ValueError | OSError | ImportError):
        return first_line
    return f"{type(error).__name__}: {first_line}\nFor the traceback, set VALLEYS_DEBUG=1."


def printable(text: str) -> str:
    """Blank the control characters by which a cell's text could command the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)
