"""The `optsup` command. Each command imports what it needs only when it runs."""

import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from optsup.cli.apply import apply
from optsup.cli.capacity import count, vc
from optsup.cli.regress import regress
from optsup.cli.scan import scan
from optsup.cli.shared import command, json_option
from optsup.cli.two_sample import test
from optsup.core.errors import InputError, SolverError


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, so that solvers stop and temporary files are removed."""
    received = []

    def interrupt(number: int, frame: object) -> None:
        # `timeout` and a closing terminal send theirs twice, and a second Ctrl-C would skip the cleaning.
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    ending = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP") and is_main]
    taken = [number for number in ending if signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            raise SystemExit(128 + received[0])


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _ending_cleanly(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Note: {message}", err=True)
                return super().invoke(context)
        except (InputError, SolverError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "The machine ran out of memory. Use fewer rows or --workers."
            ) from None


@command("optsup solvers")
@json_option
def solvers(as_json: bool) -> None:
    """List the LP/MIP back ends, and whether each is usable here."""
    import json

    from optsup.solvers import available

    states = available()
    if as_json:
        click.echo(
            json.dumps({state.name: {"usable": state.usable, "detail": state.detail} for state in states})
        )
        return
    for state in states:
        click.echo(f"{state.name:<8}{'usable' if state.usable else 'missing':<9}{state.detail}")


@click.group(cls=_Commands, commands=[test, scan, vc, count, regress, apply, solvers])
@click.version_option(package_name="optsup")
def main() -> None:
    """Do two groups differ anywhere, where, and is it chance?

    \b
    optsup test data.csv --group treatment --columns x,y --family convex
    """
