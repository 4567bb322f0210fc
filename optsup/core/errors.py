"""The errors that optsup raises on purpose."""

from typing import Any

MEMORY_LIMIT = 2 * 2**30


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class TooLargeError(InputError):
    """The job is past a stated limit, and was refused before its memory was taken."""


class SolverError(RuntimeError):
    """A back end is missing, refused the model, or gave an answer that failed its check."""


class LicenceError(SolverError):
    """The model is larger than the back end's licence allows. A smaller one may still be solved."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `result` holds what the call would have returned had its time run out at that moment."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse to build `what` if it would take more than the memory limit."""
    if n_bytes > MEMORY_LIMIT:
        raise TooLargeError(
            f"{what} would need about {n_bytes / 2**30:,.1f} GB, "
            f"and the limit is {MEMORY_LIMIT / 2**30:.0f} GB. {remedy}"
        )


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def require_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}.")
