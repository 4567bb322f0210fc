"""A conditional fit, and risk against coverage."""

from typing import Any

import numpy as np

from optsup.plotting.style import BLUE, GREY, LINES, MARKERS, VERMILLION, plain
from optsup.regression import ConditionalFit, ConditionalRegressor, HeldOut, RiskCoverage
from optsup.regression.results import Predictions
from optsup.regression.wording import error_name, paragraph

_TITLE_WIDTH = 78


def _scatter(fit: ConditionalFit, rows: Predictions, which: str, ax: Any) -> None:
    """Observed against predicted values: covered rows should lie along the diagonal."""
    size: Any = float(np.clip(400 / np.sqrt(len(rows.covered)), 4, 24))
    # The rule claims nothing outside its condition, so wild predictions there must not set the scale.
    shown = np.concatenate([rows.observed, rows.predicted[rows.covered]])
    margin = 0.05 * (np.ptp(shown) or 1)
    low, high = shown.min() - margin, shown.max() + margin
    is_off = (rows.predicted < low) | (rows.predicted > high)
    off_scale = f"; {is_off.sum():,} off the scale" if is_off.any() else ""
    if rows.weights is not None:
        size = size * np.clip(rows.weights / rows.weights.mean(), 0, 8)
    sizes = np.broadcast_to(size, len(rows.covered))
    for mask, label, style in (
        (rows.covered, "covered ({:,})", {"color": BLUE, "marker": "o", "linewidths": 0, "zorder": 3}),
        (
            ~rows.covered,
            f"not covered ({{:,}}{off_scale})",
            {"color": GREY, "marker": "x", "linewidths": 0.6},
        ),
    ):
        if count := int(mask.sum()):
            x, y, alpha = (
                rows.predicted[mask],
                rows.observed[mask],
                float(np.clip(20 / np.sqrt(count), 0.1, 0.8)),
            )
            ax.scatter(
                x, y, sizes[mask], label=label.format(count), alpha=alpha, rasterized=count > 5000, **style
            )
    ax.axline((low, low), (high, high), color="black", linewidth=0.8, zorder=4, label="observed = predicted")
    name = plain(fit.target)
    ax.set(
        xlabel=f"{name}, predicted by the rule", ylabel=f"{name}, observed ({which} rows)", ylim=(low, high)
    )
    on_scale = np.concatenate([rows.predicted[~is_off], rows.predicted[rows.covered]])
    if len(on_scale):
        margin = 0.05 * np.ptp(on_scale) or margin
        ax.set_xlim(on_scale.min() - margin, on_scale.max() + margin)
    parts = [f"IF {fit.condition}", f"THEN {fit.target} = {fit.rule}"]
    if fit.verdict and not fit.validated:
        parts.insert(0, fit.verdict.partition(", so this is")[0].removesuffix(".") + ".")
    wrapped = (paragraph(part, _TITLE_WIDTH).splitlines() for part in parts)
    title = "\n".join("\n".join(lines[:3]) + " ..." * (len(lines) > 3) for lines in wrapped)
    ax.set_title(plain(title), loc="left", fontsize="small")
    # Below the axes, where it hides no point.
    legend = ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False, fontsize="small"
    )
    for handle in legend.legend_handles[:-1]:
        handle.set(alpha=1, sizes=[24])


def _fit(fit: ConditionalFit, ax: Any) -> None:
    _scatter(fit, fit.rows, "training", ax)


def _model(model: ConditionalRegressor, ax: Any) -> None:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    _fit(model.result_, ax)


def _held_out(result: HeldOut, ax: Any) -> None:
    _scatter(result.fit, result.rows, "held-out", ax)


def _risk_coverage(curve: RiskCoverage, ax: Any) -> None:
    results = sorted(curve.results, key=lambda result: result.coverage)
    coverages, first = [result.coverage for result in results], results[0]
    lines = {
        "conditional rule": (BLUE, [result.error for result in results]),
        "global fit, same rows": (VERMILLION, [result.global_error_covered for result in results]),
    }
    for (label, (colour, losses)), marker, line in zip(lines.items(), MARKERS, LINES, strict=False):
        ax.plot(coverages, losses, color=colour, marker=marker, linestyle=line, label=label, clip_on=False)
    low, high = np.transpose([result.intervals["error"] for result in results])
    ax.vlines(
        coverages, low, high, color=BLUE, linewidth=1, label=f"{100 * first.confidence_level:g}% interval"
    )
    ax.axhline(first.global_error, color="black", linestyle=":", linewidth=1, label="global fit, all rows")
    ax.set(xlim=(0, 1.02), xlabel="share of held-out rows covered")
    ax.set_ylabel(f"held-out {error_name(first.fit.p)} of {plain(first.fit.target)}")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)


PLOTS = {ConditionalFit: _fit, ConditionalRegressor: _model, HeldOut: _held_out, RiskCoverage: _risk_coverage}
