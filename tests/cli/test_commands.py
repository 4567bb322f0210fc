"""The commands, as a user runs them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import optsup
from optsup.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
TREES = pd.read_csv(EXAMPLES / "trees.csv")
CONVEX = "--group status --columns x,y --family convex"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TREES.to_csv("trees.csv", index=False)
    Path("survey.csv").write_bytes((EXAMPLES / "survey.csv").read_bytes())


def run(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(command):
    return json.loads(run(f"{command} --json").stdout, parse_constant=pytest.fail)


def test_the_command_gives_the_librarys_answer():
    fields = as_json(f"test trees.csv {CONVEX} --first HEALTHY --resamples 99 --seed 4")
    test = optsup.two_sample_test(
        optsup.ConvexSets(TREES[["x", "y"]]), TREES.status, first="healthy", n_resamples=99, rng=4
    )
    for name in ("statistic", "d_plus", "d_minus", "pvalue", "optimal", "n_resamples"):
        assert fields[name] == getattr(test, name)
    assert fields["null_distribution"] == test.null_distribution.tolist()
    assert fields["minus"]["members"] == test.minus.members.tolist() and fields["labels"] == [
        "healthy",
        "diseased",
    ]


def test_the_summary_says_what_where_and_how_sure():
    text = run(f"test trees.csv {CONVEX} --resamples 99").stdout
    assert text.startswith("Evidence that diseased") and max(map(len, text.splitlines())) <= 100
    for words in (
        "in the populations",
        "p is at most 0.01; --bounds",
        "D+ = 0.50444 (proven",
        "diseased exceeds healthy",
        "55 of 90",
        "(x, y) = (11.6, 38.7)",
        "p = 0.01",
    ):
        assert words in " ".join(text.split())
    assert "p =" not in run(f"test trees.csv {CONVEX} --resamples 0").stdout


@pytest.mark.parametrize(
    ("options", "build"),
    [
        ("upsets --descending Y", lambda X: optsup.Upsets(X, descending=["y"])),
        ("orthants --directions all", lambda X: optsup.Orthants(X, "all")),
        ("orthants --directions lower,upper", lambda X: optsup.Orthants(X, ["lower", "upper"])),
        ("boxes --solver auto", optsup.Boxes),
        ("extents --cuts 2 --scale x=ordinal", lambda X: optsup.Extents.from_table(X, 2, {"x": "ordinal"})),
        ("dnf --k 1 --max-terms any", lambda X: optsup.KDNF.from_table(X, 1, None)),
        ("dnf --max-terms 1 --cuts 1", lambda X: optsup.KDNF.from_table(X, 2, 1, 1)),
        ("star", optsup.StarShaped),
    ],
)
def test_every_family(options, build):
    rows = TREES[:9] if options == "star" else TREES[:20]
    rows.to_csv("few.csv", index=False)
    family, arguments = build(rows[["x", "y"]]), f"few.csv --group status --all-columns --family {options}"
    assert (
        as_json(f"test {arguments} --resamples 0")["d_minus"] == optsup.supremum(family, rows.status).d_minus
    )
    assert as_json(f"vc {arguments}")["lower"] == optsup.vc_dimension(family).lower
    assert as_json(f"count {arguments}")["value"] == optsup.count(family).value


def test_files_as_people_save_them_and_two_files():
    clean = as_json(f"test trees.csv {CONVEX} --resamples 9 --seed 1")
    messy = TREES.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    Path("messy.csv").write_text(f"Survey of trees;;\n\n{messy}\n;;\n", encoding="utf-16")
    assert as_json(f"test messy.csv {CONVEX} --resamples 9 --seed 1") == clean
    for label, rows in TREES.groupby("status"):
        rows[["x", "y"]].to_csv(f"{label}.csv", index=False)
    two = as_json("test diseased.csv healthy.csv --all-columns --family convex --resamples 9 --seed 1")
    assert [two[name] for name in ("labels", "d_plus", "null_distribution")] == [
        clean[name] for name in ("labels", "d_plus", "null_distribution")
    ]


def test_ordered_categories_weights_and_strata():
    command = (
        "test survey.csv --group region --columns income,health --order health=poor,fair,good --family upsets"
    )
    fields = as_json(f"{command} --weight weight --strata age --resamples 19")
    survey = pd.read_csv("survey.csv")
    X = survey[["income"]].assign(health=survey.health.map({"poor": 0, "fair": 1, "good": 2}))
    within = optsup.supremum(optsup.Upsets(X), survey.region, sample_weight=survey.weight, strata=survey.age)
    assert fields["d_plus"] == within.d_plus and fields["plus"]["members"] == within.plus.members.tolist()
    assert {corner["health"] for corner in fields["plus"]["details"]["minimal"]} <= {"poor", "fair", "good"}


def test_only_picks_two_of_several_labels():
    others = TREES[:30].assign(status="dead", x=np.nan)
    pd.concat([TREES, others]).to_csv("three.csv", index=False)
    options = f"{CONVEX} --resamples 9 --seed 1"
    assert as_json(f"test three.csv {options} --only Healthy,diseased") == as_json(
        f"test trees.csv {options} --first healthy"
    )
    TREES.assign(status=TREES.status.mask(TREES.index < 9, "dead")).to_csv("three.csv", index=False)
    assert (
        "--only A,B" in (message := run(f"test three.csv {options}", 1).stderr) and "optsup scan" in message
    )


def test_scan_gives_the_librarys_regions_and_writes_them():
    command = (
        "scan trees.csv --outcome status --columns x,y --family boxes --resamples 19 --n-regions 2 --seed 1"
    )
    fields = as_json(f"{command} --regions found.json --rows rows.csv --plot found.png")
    found = optsup.scan(optsup.Boxes(TREES[["x", "y"]]), TREES.status, n_resamples=19, n_regions=2, rng=1)
    assert (fields["statistic"], fields["pvalue"]) == (found.statistic, found.pvalue)
    assert fields["regions"][0]["interval"] == list(found.regions[0].confidence_interval())
    rows = pd.read_csv("rows.csv")
    for number, (shape, region) in enumerate(
        zip(optsup.read_regions("found.json"), found.regions, strict=True), 1
    ):
        assert (shape.contains(TREES) == region.members).all() and shape.figures["ratio"] == region.ratio
        assert (rows.row[rows.region == number] - 2).tolist() == np.flatnonzero(region.members).tolist()
    assert rows.stability.between(0, 1).all() and Path("found.png").stat().st_size
    assert "Region 1: " in (text := run(command).stdout) and max(map(len, text.splitlines())) <= 100


def test_the_model_file_has_the_statistic_as_its_optimum():
    import highspy

    command = "test trees.csv --group status --columns x,y --family upsets --resamples 0 --json"
    result, solver = run(f"{command} --write-model upsets.lp"), highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 1)  # The first solve in a thread fixes this for all later ones.
    solver.readModel("upsets.lp"), solver.run()
    assert "divided by 450 is D+" in result.stderr
    assert solver.getInfo().objective_function_value / 450 == pytest.approx(
        json.loads(result.stdout)["d_plus"]
    )


def test_missing_values_are_dropped_only_on_request():
    TREES.assign(x=TREES.x.mask(TREES.index == 3)).to_csv("gaps.csv", index=False)
    assert "row 5" in (message := run(f"test gaps.csv {CONVEX}", 1).stderr) and "--drop-missing" in message
    assert (
        "dropped for a missing value: 1" in run(f"test gaps.csv {CONVEX} --resamples 0 --drop-missing").stdout
    )
    assert as_json(f"vc gaps.csv {CONVEX} --drop-missing")["n_dropped"] == 1


def test_contexts_and_huge_counts():
    Path("c.cxt").write_text("B\n\n3\n3\n\na\nb\nc\np\nq\nr\n.XX\nX.X\nXX.\n")
    assert "8 sets (exact)" in (text := run("count c.cxt").stdout) and "small enough to build" in text
    assert "h = 3 (proven)" in (text := run("vc c.cxt").stdout) and "shatters the data" in text
    pd.DataFrame({"a": range(100), "b": range(0, -100, -1)}).to_csv("antichain.csv", index=False)
    assert as_json("count antichain.csv --columns a,b --family upsets")["value"] == 2**100


def test_bounds_rows_and_plots():
    command = "test trees.csv --group status --columns x,y --family orthants --resamples 99 --seed 1 --bounds"
    fields = as_json(f"{command} --rows best.csv --plot all.svg")
    plain = as_json(command.removesuffix(" --bounds"))
    assert fields["bounds"]["permutation"]["pvalue"] == fields["pvalue"] == plain["pvalue"]
    assert fields["null_distribution"] == plain["null_distribution"]
    assert fields["bounds"]["union"]["kind"] == "proven" and "hypergeometric" in run(command).stdout
    best = max(fields["plus"], fields["minus"], key=lambda side: side["value"])
    assert (pd.read_csv("best.csv").row - 2).tolist() == np.flatnonzero(best["members"]).tolist()
    assert Path("all.svg").read_text().count('id="axes_') == 3
    run("count trees.csv --columns x,y --family upsets --plot sizes.png")
    assert Path("sizes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"test absent.csv {CONVEX}", "absent.csv"),
        ("test trees.csv --group statsu --columns x,y --family convex", "Did you mean 'status'"),
        ("test trees.csv --columns x,y --family convex", "--group"),
        ("test trees.csv --group status --columns x,y", "--family"),
        ("test trees.csv --group status --family convex", "--all-columns"),
        ("test trees.csv --group status --columns x,status --family dnf", "holds the groups"),
        ("test trees.csv --group x --columns y --family convex", "third label"),
        (f"test trees.csv {CONVEX} --first sick", "no label 'sick'"),
        (f"test trees.csv {CONVEX} --alternative greater", "first"),
        (f"test trees.csv {CONVEX} --k 3", "--k is for --family dnf"),
        (f"test trees.csv {CONVEX} --solver cplex", "no solver 'cplex'"),
        (f"test trees.csv {CONVEX} --rows trees.csv", "already in use"),
        (f"test trees.csv {CONVEX} --plot out.docx", ".png"),
        (f"test trees.csv {CONVEX} --plot nowhere/out.png", "no folder"),
        (f"test trees.csv {CONVEX} --order colour=red,blue", "no column 'colour'"),
        (f"test trees.csv {CONVEX} --methods unoin", "methods must be one of"),
        ("vc trees.csv --columns x --family dnf --max-terms many", "whole number or 'any'"),
        ("test ids.csv --group status --all-columns --family boxes", "looks like a row id"),
    ],
)
def test_errors_name_their_cause_and_leave_no_file(command, message):
    TREES.sort_values("status").assign(id=range(len(TREES))).to_csv("ids.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code and message in result.stderr and not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_solvers():
    assert {name: state["usable"] for name, state in as_json("solvers").items()} == dict.fromkeys(
        ("highs", "gurobi", "pulp"), True
    )


def test_help_and_import_load_nothing_heavy():
    script = (
        "import sys, optsup; from optsup.cli import main\n"
        "for command in ([], *([name] for name in main.commands)): main([*command, "
        "'--help'], standalone_mode=False)\n"
        "heavy = {'numba', 'highspy', 'pulp', 'gurobipy', 'matplotlib', 'sklearn', 'pandas', 'scipy'}\n"
        "sys.exit(' '.join(heavy & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_sees_the_gap_close_and_ctrl_c_prints_the_interval():
    import os
    import pty
    import termios

    pd.DataFrame(np.random.default_rng(0).random((500, 8)), columns=list("abcdefgh")).assign(
        group=np.arange(500) % 2
    ).to_csv("hard.csv", index=False)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    arguments = "-m optsup test hard.csv --group group --all-columns --family boxes --resamples 0".split()
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "text": True}
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"-D- 0.") < 2:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        printed = process.communicate()[0]
    os.close(screen)
    assert process.returncode == 130 and "not proven: it lies between" in printed
