"""Figures for files, drawn without a display."""

from pathlib import Path
from typing import Any

from optsup.core.errors import InputError
from optsup.core.files import require_suffix


def blank_figure(panels: int, path: str | Path) -> Any:
    """A figure for `path`. Refuses a missing matplotlib and a format that it cannot write."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError("Plots need matplotlib: pip install matplotlib") from None
    figure = Figure(figsize=(6 * panels, 5), layout="constrained", dpi=200)
    # PGF needs LaTeX, which would run users' text; raw pixels are no picture file.
    formats = sorted(set(figure.canvas.get_supported_filetypes()) - {"pgf", "raw", "rgba"})
    require_suffix(path, [f".{kind}" for kind in formats])
    return figure
