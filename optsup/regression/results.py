"""What a fit found, and how it did on other rows."""

import math
from dataclasses import dataclass, field

from optsup.core.arrays import Floats, Mask
from optsup.core.literals import Literal
from optsup.core.words import counted
from optsup.regions import Found, Rule
from optsup.regression.wording import WIDTH, error_name, ordinary, paragraph

Interval = tuple[float, float]
_CAUTION = (
    "The coefficients were fitted after selecting the condition on the same rows, so the training error is "
    "optimistic and the usual standard errors do not apply."
)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A rule on some rows: what was observed, what it predicts, and where it is claimed to hold."""

    observed: Floats
    predicted: Floats
    covered: Mask
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Anchor:
    """The term of a reference class that the query satisfies, its rows, and the rule's error on them."""

    term: str
    n_rows: int
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Segment(Found):
    """A condition as a region, with the rule that holds there and its training figures."""

    target: str
    rule: str
    error: float
    coverage: float
    validated: bool | None

    def __repr__(self) -> str:
        return self.description


@dataclass(frozen=True, eq=False)
class ConditionalFit:
    """IF `condition` THEN `target` = `rule`, with its figures on the training rows.

    Attributes
    ----------
    verdict : str
        One sentence on whether the condition beats the global fit (one rule for all rows).
    validated : bool or None
        Whether it does so by more than chance. None where that was not tested.
    target, condition, rule : str
        As printed. The condition of the global fit is "TRUE".
    terms : tuple of tuples of str
        The condition is the OR of the terms, and a term the AND of its statements.
    coefficients : dict
        The rule's coefficients, by the names that it prints.
    intercept : float
    p : float
        The norm: an error is ``(mean |residual|^p)^(1/p)``, in the target's units.
    error, global_error : float
        This rule's error on the covered rows, which is optimistic, and the global fit's on all rows.
    coverage : float
        The share of the rows, or of their weight, that is covered.
    n_covered, n_rows : int
    method : str
    guaranteed : bool
        Whether everything that the method's theorem needs was checked. Never for "auto", "mip" or "dense".
    notes : tuple of str
        What else the summary says.
    anchor : Anchor or None
        For a reference class, the `term` that the query satisfies, its `n_rows` and its `error`.
    rows : Predictions
        The arrays `observed`, `predicted`, `covered` and `weights`.
    literals : tuple of tuples of Literal
        The terms as objects.
    region : Found
        The condition as a region, with `members`, `contains(table)` and `to_dict()`.

    Examples
    --------
    >>> from optsup import ConditionalRegressor
    >>> fit = ConditionalRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).result_
    >>> fit.verdict, fit.rule
    ('No condition is needed: the global fit is exact.', '2*x0 + 1')
    """

    target: str
    condition: str
    rule: str
    terms: tuple[tuple[str, ...], ...]
    coefficients: dict[str, float]
    intercept: float
    p: float
    error: float
    global_error: float
    coverage: float
    n_covered: int
    n_rows: int
    method: str
    guaranteed: bool
    notes: tuple[str, ...]
    anchor: Anchor | None
    rows: Predictions = field(metadata={"json": False})
    verdict: str | None = None  # None in a fit of format 1, which prints as it always did.
    validated: bool | None = None
    literals: tuple[tuple[Literal, ...], ...] = field(default=(), metadata={"json": False})

    @property
    def region(self) -> Segment:
        figures = self.target, self.rule, self.error, self.coverage, self.validated
        return Segment(self.rows.covered, Rule(self.literals), *figures)

    def summary(self, verdict_first: bool = True) -> str:
        """Put the fit into words.

        Parameters
        ----------
        verdict_first : bool
            Whether the verdict comes before the rule, or after its figures.

        Returns
        -------
        str
        """
        name, rule = error_name(self.p), [f"IF {self.condition}", f"THEN {self.target} = {self.rule}"]
        if self.verdict is None or len(" ".join(rule)) <= WIDTH:
            rule = [" ".join(rule)]
        share = f"{self.coverage:.1%}" + ("" if self.rows.weights is None else " by weight")
        lines = [
            *rule,
            f"Covers {self.n_covered:,} of {counted(self.n_rows, 'training row')} ({share}) with {name} "
            f"{ordinary(self.error)}",
        ]
        is_chosen = self.condition != "TRUE" or self.verdict is None
        lines[-1] += f"; the global fit has {ordinary(self.global_error)} on all." if is_chosen else "."
        if self.verdict:
            lines.insert(0 if verdict_first else len(lines), self.verdict)
        if self.anchor is not None:
            lines.append(
                f"The query satisfies {self.anchor.term}: {counted(self.anchor.n_rows, 'row')}, with {name} "
                f"{ordinary(self.anchor.error)}."
            )
        lines += [*[_CAUTION] * is_chosen, *self.notes]
        return "\n".join(lines if self.verdict is None else map(paragraph, lines))

    def __repr__(self) -> str:
        # A validated rule is itself the answer; any other must not be read before the verdict.
        return self.summary(verdict_first=not self.validated)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A fit measured on rows that it had not seen, beside the global fit.

    Attributes
    ----------
    fit : ConditionalFit
        The rule that was measured.
    refitted : bool
        Whether that rule is a new fit to the other rows, rather than the model's own.
    n_held_out, n_seen : int
        The rows measured, and those left out because the model was fitted to them.
    coverage : float
        The share of the held-out rows, or of their weight, that the condition covers.
    error : float
        The rule's error on those: ``(mean |residual|^p)^(1/p)``, or NaN if there are none.
    global_error_covered, global_error : float
        The global fit's error on the same rows, and on all held-out rows.
    intervals : dict
        An approximate (low, high) for each of the four figures above, by name, for this rule in the
        population. The largest error (p = inf) has none.
    confidence_level : float
    loss, global_loss_covered, global_loss : float
        The errors to the power p, such as mean squared errors.
    rows : Predictions
        The arrays `observed`, `predicted`, `covered` and `weights`.

    Examples
    --------
    >>> import numpy as np
    >>> from optsup import ConditionalRegressor, held_out
    >>> X, y = np.random.default_rng(0).normal(size=(2, 400))
    >>> result = held_out(ConditionalRegressor(random_state=0), X[:, None], y)
    >>> low, high = result.intervals["error"]
    >>> result.coverage, low < result.error < high
    (1.0, True)
    """

    fit: ConditionalFit
    refitted: bool
    n_held_out: int
    n_seen: int
    coverage: float
    error: float
    global_error_covered: float
    global_error: float
    intervals: dict[str, Interval]
    confidence_level: float
    rows: Predictions = field(metadata={"json": False})

    @property
    def loss(self) -> float:
        return self._power(self.error)

    @property
    def global_loss_covered(self) -> float:
        return self._power(self.global_error_covered)

    @property
    def global_loss(self) -> float:
        return self._power(self.global_error)

    @property
    def _legend(self) -> str:
        return f"In brackets: approximate {100 * self.confidence_level:g}% confidence intervals."

    def _power(self, error: float) -> float:
        return error if math.isinf(self.fit.p) else error**self.fit.p

    def _shown(self, name: str) -> str:
        value, (low, high) = getattr(self, name), self.intervals[name]
        if name == "coverage":
            return f"{value:.1%}" + ("" if self.fit.condition == "TRUE" else f" ({low:.1%} to {high:.1%})")
        if math.isnan(value):
            return "not stored" if self.coverage and name != "error" else "no rows"
        return ordinary(value) + ("" if math.isnan(low) else f" ({ordinary(low)} to {ordinary(high)})")

    def __repr__(self) -> str:
        table = [(f"On {counted(self.n_held_out, 'held-out row')}", "coverage", error_name(self.fit.p))]
        if self.fit.condition == "TRUE":
            table.append(("  global fit", "100.0%", self._shown("error")))
        else:
            table.append(("  this rule", self._shown("coverage"), self._shown("error")))
            table.append(("  global fit, same rows", "", self._shown("global_error_covered")))
            table.append(("  global fit, all rows", "100.0%", self._shown("global_error")))
        notes = [self._legend]
        if self.fit.validated and (self.error >= self.global_error or not self.coverage):
            notes.insert(0, "The held-out rows do not confirm the condition.")
        if self.refitted:
            notes.append("The rule above was fitted to the other rows.")
        if self.n_seen:
            notes.append(f"Left out: {counted(self.n_seen, 'row')} that the model was fitted to.")
        return "\n".join([self.fit.summary(), "", *_aligned(table), paragraph(" ".join(notes))])


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """How the held-out error rises with the coverage that is asked for.

    Attributes
    ----------
    requested : tuple of float
        The coverages, in rising order.
    results : tuple of HeldOut
        A new fit for each, all on one split of the rows.

    Examples
    --------
    >>> import numpy as np
    >>> from optsup import ConditionalRegressor, risk_coverage
    >>> X = np.arange(200.0)[:, None]
    >>> curve = risk_coverage(ConditionalRegressor(random_state=0), X, abs(X[:, 0] - 120), coverages=[1, 0.3])
    >>> curve.requested, curve.results[0].error < curve.results[1].error
    ((0.3, 1), True)
    """

    requested: tuple[float, ...]
    results: tuple[HeldOut, ...]

    def __repr__(self) -> str:
        first = self.results[0]
        table = [
            ("requested", "terms", "held-out coverage", error_name(first.fit.p), "global fit, same rows")
        ]
        for requested, each in zip(self.requested, self.results, strict=True):
            terms = "none" if each.fit.condition == "TRUE" else str(len(each.fit.terms))
            overall = ordinary(each.global_error_covered) if each.coverage else "no rows"
            table.append((f"{requested:.0%}", terms, each._shown("coverage"), each._shown("error"), overall))
        note = (
            f"Each line is a new fit to {counted(first.fit.n_rows, 'row')}, measured on the other "
            f"{first.n_held_out:,}. {first._legend}"
        )
        return "\n".join([*_aligned(table), paragraph(note)])


def _aligned(table: "list[tuple[str, str, str]] | list[tuple[str, str, str, str, str]]") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
