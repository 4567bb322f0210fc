"""Pictures of results."""

from importlib import import_module
from typing import Any

from optsup.core.errors import InputError
from optsup.plotting.style import axes, fit_height

# Each ends in a table from result types to functions. Regression comes last, as it loads scikit-learn.
_MODULES = ("regions", "significance", "regression")


def plot(result: Any, ax: Any = None, **options: Any) -> Any:
    """Draw a result, in the picture that suits its data.

    Regions are drawn over distribution curves for one column, over a grid of shares for columns with few
    values, over markers sized by count for up to 2,500 places, and over shaded bins for more. Rules are bars.

    Parameters
    ----------
    result : object
        A supremum, test, scan or count; the table of `compare_bounds`; a conditional fit, a held-out result
        or a risk-coverage curve.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        For a supremum, test or scan: ``columns``, by default those that the regions use most; and ``kind``,
        which is "regions", "stability" (how often refits hold each row) or "null" (the resampled statistics).
        For a scan's stability: ``region``, its number in the table.
        For a count: ``kind``, which is "sizes" or "spread" (of the single estimates).

    Returns
    -------
    matplotlib.axes.Axes
        Save them with ``.figure.savefig(path)``.

    Raises
    ------
    InputError
        If matplotlib is missing, or the result lacks what this kind of picture needs.

    Examples
    --------
    >>> import optsup
    >>> result = optsup.supremum(optsup.Boxes({"age": [20, 30, 40, 50]}), ["a", "b", "b", "a"])
    >>> optsup.plot(result).get_xlabel()
    'age'
    """
    for module in _MODULES:
        for result_type, draw in import_module(f"optsup.plotting.{module}").PLOTS.items():
            if isinstance(result, result_type):
                own = axes(ax)
                draw(result, own, **options)
                if ax is None:
                    fit_height(own.figure)
                return own
    raise InputError(f"There is no plot for a {type(result).__name__}.")
