"""The back ends by name. Each is imported only when it is asked for."""

from dataclasses import dataclass
from importlib import import_module

from optsup.core.errors import InputError, SolverError
from optsup.solvers.back_end import BackEnd


@dataclass(frozen=True)
class _Entry:
    module: str
    class_name: str
    package: str
    has_variants: bool = False


_ENTRIES = {
    "highs": _Entry("highs", "HighsBackEnd", "highspy"),
    "gurobi": _Entry("gurobi", "GurobiBackEnd", "gurobipy"),
    "pulp": _Entry("pulp", "PulpBackEnd", "pulp", has_variants=True),
}
BACK_ENDS = tuple(_ENTRIES)


@dataclass(frozen=True)
class Availability:
    """The state of one back end.

    Attributes
    ----------
    name : str
        What to pass as `solver`.
    usable : bool
        Whether it can solve here.
    detail : str
        Its version and limits, or how to get it.
    """

    name: str
    usable: bool
    detail: str


def available() -> list[Availability]:
    """Try every back end on this machine.

    Returns
    -------
    list of Availability
        The state of each.

    Examples
    --------
    >>> available()[0].name, available()[0].usable
    ('highs', True)
    """
    states = []
    for name in BACK_ENDS:
        try:
            states.append(Availability(name, True, _load(name, "").describe()))
        except SolverError as error:
            states.append(Availability(name, False, str(error)))
    return states


def check_solver(name: str) -> None:
    """Refuse a solver that cannot be used.

    Parameters
    ----------
    name : str
        "highs", "gurobi", "pulp" or "pulp:NAME".

    Raises
    ------
    InputError
        If the name is unknown.
    SolverError
        If its back end is not installed, or has no licence.
    """
    find_back_end(name)


def chosen_solver(name: str) -> str:
    """The back end that a `solver` option asks for.

    Parameters
    ----------
    name : str
        "auto", or a name that passes `check_solver`.

    Returns
    -------
    str
        "highs" for "auto", which is not loaded until it is needed; otherwise the name, once checked.
    """
    if name == "auto":
        return "highs"
    check_solver(name)
    return name


def find_back_end(name: str) -> tuple[type[BackEnd], str]:
    """The class that serves `name`, and the variant after its colon."""
    base, colon, variant = str(name).partition(":")
    if base not in _ENTRIES or (colon and not (variant and _ENTRIES[base].has_variants)):
        choices = [*BACK_ENDS, *(f"{key}:NAME" for key, entry in _ENTRIES.items() if entry.has_variants)]
        raise InputError(f"There is no solver {name!r}. Use one of {', '.join(map(repr, choices))}.")
    try:
        return _load(base, variant), variant
    except SolverError as error:
        alternative = "pulp" if base == "highs" else "highs"
        raise SolverError(f"Solver {name!r} cannot be used. {error} Or use solver {alternative!r}.") from None


def _load(base: str, variant: str) -> type[BackEnd]:
    entry = _ENTRIES[base]
    try:
        import_module(entry.package)
    except ImportError as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == entry.package
        cause = "is not installed" if missing else f"does not load ({error})"
        raise SolverError(f"{entry.package} {cause}: run `pip install {entry.package}`.") from None
    back_end: type[BackEnd] = getattr(import_module(f"optsup.solvers.{entry.module}"), entry.class_name)
    back_end.check(variant)
    return back_end
