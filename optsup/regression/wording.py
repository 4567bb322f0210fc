"""Numbers, formulas and lines as a summary prints them."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from decimal import Decimal

WIDTH = 100


def error_name(p: float) -> str:
    return {1: "mean absolute error", 2: "RMS error", math.inf: "largest error"}.get(p, f"l{p:g} error")


def ordinary(number: float, digits: int = 4, separator: str = ",") -> str:
    """`48,210` or `0.00003124`: an exponent only where the zeros would be too many to count."""
    text = f"{number:.{digits}g}"
    return format(Decimal(text), f"{separator}f") if 1e-9 <= abs(number) < 1e15 else text


def rounded(value: float, spread: float) -> float:
    """`value` without the digits that mean nothing in a column of this spread."""
    return round(value, 3 - math.floor(math.log10(spread))) + 0.0 if spread else value


def format_rule(coefficients: Mapping[str, float], intercept: float, spread: float) -> str:
    """`1.2*dose + 0.3`, with more than four digits where large parts cancel, as with dates for predictors."""
    if abs(intercept) <= 1e-12 * spread:
        intercept = 0
    extra = int(math.log10(abs(intercept)) - math.log10(spread)) if spread and intercept else 0
    digits = min(4 + max(extra, 0), 15)
    parts = [(value, f"*{name}") for name, value in coefficients.items()]
    parts += [(intercept, "")] if intercept or not parts else []
    text = " ".join(
        f"{'-' if value < 0 else '+'} {ordinary(abs(value), digits, '')}{name}" for value, name in parts
    )
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def paragraph(text: str, width: int = WIDTH) -> str:
    """`text` within the width, broken before an OR or a summand where there is one."""
    lines = [""]
    for piece in _pieces(text, width):
        if lines[-1] and len(lines[-1]) + len(piece) >= width:
            lines.append(" ")
        lines[-1] += f" {piece}" if lines[-1] else piece
    return "\n".join(lines)


def _pieces(text: str, width: int) -> Sequence[str]:
    pieces, depth = [""], 0
    for word in text.split(" "):
        if word in ("OR", "+", "-") and depth <= 0:
            pieces.append("")
        pieces[-1] += f" {word}" if pieces[-1] else word
        depth += word.count("(") + word.count("[") - word.count(")") - word.count("]")
    return [part for piece in pieces for part in textwrap.wrap(piece, width - 2, break_on_hyphens=False)]
