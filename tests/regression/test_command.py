"""`optsup regress` and the plots."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from optsup.cli import main
from optsup.io.regions import read_regions
from optsup.plotting import plot
from optsup.regression import ConditionalRegressor, risk_coverage


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": rng.choice(["$a_^$", "b"], 200), "dose": rng.random(200).round(2)})
    frame["other"] = rng.random(200).round(2)
    return frame.assign(effect=np.where(frame.arm == "b", rng.normal(size=200), 2 * frame.dose + 1).round(2))


@pytest.fixture
def regress(tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "trial.csv", index=False)
        command = ["regress", str(tmp_path / "trial.csv"), "--target", "effect", "--seed", "0", *options]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    return run


def test_summary_shows_held_out_figures_beside_the_global_fit(frame, regress, tmp_path):
    output = regress(frame, "--plot", str(tmp_path / "fit.svg")).stdout
    verdict, rule, *_ = output.splitlines()
    assert verdict.startswith("A condition was found")
    assert rule == "IF arm = $a_^$ THEN effect = 2*dose + 1"
    assert "On 50 held-out rows" in output
    assert "global fit, all rows" in output
    assert "IF arm = $a_^$" in (tmp_path / "fit.svg").read_text()


def test_json_and_column_choices(frame, regress):
    result = json.loads(regress(frame, "--json").stdout)
    assert result["coefficients"] == pytest.approx({"dose": 2})
    assert result["held_out"]["loss"] < 1e-20 < result["held_out"]["global_loss"]
    options = "--json", "--test-size", "0", "--predictors", "OTHER", "--condition-columns", "dose"
    result = json.loads(regress(frame, *options).stdout)
    assert (result["held_out"], result["n_rows"], list(result["coefficients"])) == (None, 200, ["OTHER"])
    assert "arm" not in result["condition"]


def test_noise_leads_with_the_verdict_and_fits_the_terminal(regress):
    values = np.random.default_rng(0).normal(0, 1e5, (200, 9))
    names = [*(f"a long name of column {j}" for j in range(8)), "effect"]
    output = regress(pd.DataFrame(values, columns=names)).stdout
    assert output.startswith("No condition beats the global fit by more than chance")
    assert max(map(len, output.splitlines())) <= 100
    assert "e+0" not in output
    assert "squared" not in output


def test_only_a_gap_in_the_target_costs_a_row(frame, regress):
    frame.loc[10:60, "other"] = np.nan
    assert json.loads(regress(frame, "--json", "--test-size", "0").stdout)["n_rows"] == 200
    frame.loc[4, "effect"] = np.nan
    refused = regress(frame)
    assert refused.exit_code == 1
    assert "row 6" in refused.stderr
    assert json.loads(regress(frame, "--drop-missing-target", "--json").stdout)["n_dropped"] == 1
    assert json.loads(regress(frame, "--drop-missing", "--json").stdout)["n_dropped"] == 52


def test_weights_reach_the_fit_and_are_no_predictor(frame, regress):
    weighted = frame.assign(w=np.where(frame.arm == "b", 0, 1 + frame.other))
    result = json.loads(regress(weighted, "--weights", "w", "--json").stdout)
    assert (result["condition"], result["coefficients"]) == ("TRUE", pytest.approx({"dose": 2}))


def test_a_saved_condition_selects_the_covered_rows(frame, regress, tmp_path):
    regress(frame, "--regions", str(tmp_path / "found.json"))
    (shape,) = read_regions(tmp_path / "found.json")
    assert np.array_equal(shape.contains(frame), frame.arm != "b")
    assert "2*dose + 1" in (tmp_path / "found.json").read_text()
    assert regress(frame, "--regions", str(tmp_path / "other.json"), "--prediction-column").exit_code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--predictors", "effect"), "cannot also predict itself"),
        (("--predictors", "dosis"), "dose"),
        (("--coverage", "2"), "at most 1"),
        (("--target", "arm"), "must hold numbers"),
    ],
)
def test_bad_options_end_in_one_line(frame, regress, options, message):
    result = regress(frame, *options)
    assert result.exit_code == 1
    assert message in result.stderr


def test_plots_draw_the_rows_and_losses_of_the_result(frame):
    X, y = frame.drop(columns="effect"), frame.effect.rename("$x^$")
    model = ConditionalRegressor(random_state=0)
    curve = risk_coverage(model, X, y, coverages=(0.3, 1))
    left, right = Figure().subplots(1, 2)
    covered, others = plot(model.fit(X, y), left).collections
    assert np.allclose(covered.get_offsets(), np.column_stack([y, y])[frame.arm != "b"])
    assert len(others.get_offsets()) == (frame.arm == "b").sum()
    assert plot(curve, right).lines[0].get_xydata().tolist() == [[r.coverage, r.error] for r in curve.results]
    left.figure.draw_without_rendering()  # Fails if the user's text is read as a formula.
