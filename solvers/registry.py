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
    """`detail` gives a usable back end's version and limits, or says how to get an unusable one."""

    name: str
    usable: bool
    detail: str


def available() -> list[Availability]:
    """The state of every back end on this machine."""
    states = []
    for name in BACK_ENDS:
        try:
            states.append(Availability(name, True, _load(name, "").describe()))
        except SolverError as error:
            states.append(Availability(name, False, str(error)))
    return states


def check_solver(name: str) -> None:
    """Raise `InputError` if `name` is unknown, and `SolverError` if its back end cannot be used."""
    find_back_end(name)


def chosen_solver(name: str) -> str:
    """The back end that `name` asks for. A named one is checked; "auto" is HiGHS, loaded when needed."""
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
