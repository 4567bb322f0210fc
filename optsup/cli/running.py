"""Running a job from the command line: workers, Ctrl-C, and printing what came of it."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

from optsup.cli.shared import section, seed_option
from optsup.core.errors import InputError, Interrupted

_INTERRUPTED = 130
worker_options = section(
    "Running",
    seed_option,
    click.option("--workers", default=-1, help="The number of cores.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, compilation: Any) -> None:
            if not self.said:
                click.echo("Compiling for this machine; later runs skip this.", err=True)
            self.said = True

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def run(job: Callable[[], Any], report: Callable[[Any], None]) -> None:
    """Report the job's result; after Ctrl-C, report what it had reached, and exit as interrupted."""
    try:
        with announcing_compilation():
            result = job()
    except Interrupted as interruption:
        click.echo("Interrupted. This is how far the work got.", err=True)
        report(interruption.result)
        raise click.exceptions.Exit(_INTERRUPTED) from None
    report(result)


def run_then_add(
    job: Callable[[], Any], add: Callable[[Any, Any], Any], report: Callable[[Any], None], time_limit: float
) -> None:
    """Like `run`, but `add(result, deadline)` gets the time that `job` left, and its outcome is reported.

    So a plot, a bound or an interval can neither change the result nor lose it.
    """
    from optsup.core.deadline import Deadline, run_within

    def both() -> Any:
        whole = Deadline(time_limit)
        try:
            result = job()
        except Interrupted as interruption:
            raise Interrupted(run_within(0, partial(add, interruption.result))) from None
        return run_within(whole.remaining, partial(add, result))

    run(both, report)


def public_fields(result: Any) -> dict[str, Any]:
    fields = (field for field in dataclasses.fields(result) if field.metadata.get("json", True))
    return {field.name: getattr(result, field.name) for field in fields}


def show(
    result: Any, as_json: bool, n_dropped: int, lines: tuple[str, ...] = (), summary: str = "", **extra: Any
) -> None:
    """Print the summary and `lines`, or else the result's fields and `extra` as JSON."""
    if as_json:
        from optsup.io import to_json

        click.echo(to_json({**public_fields(result), **extra, "n_dropped": n_dropped}))
    else:
        dropped = [f"Rows dropped for a missing value: {n_dropped:,}."] * (n_dropped > 0)
        click.echo("\n".join([summary or str(result), *lines, *dropped]))
