"""SIGTERM, as `kill`, `timeout` and cluster schedulers send it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

# A command that does `work`, and says when that has begun.
SCRIPT = """
import sys, time
from pathlib import Path
from optsup.cli import main
from optsup.core.files import replacing
from optsup.solvers import child, solve
from solver_cases import market_split

def announced(*command, start=child.start, **options):
    process = start(*command, **options)
    if "-quit" not in command[0]:
        print("begun", flush=True)
    return process

@main.command()
def work():
    if sys.argv[1] == "write":
        with replacing("out.csv"):
            print("begun", flush=True)
            time.sleep(3600)
    child.start = announced
    solve(market_split()[0], solver=sys.argv[1], time_limit=None)

main(["work"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
@pytest.mark.parametrize("work", ["write", "pulp", "pulp:HiGHS"])
def test_no_temporary_file_is_left(tmp_path, work):
    (tmp_path / "out.csv").write_text("old")
    script = f"import sys; sys.path.append({str(Path(__file__).parents[1] / 'solvers')!r})\n{SCRIPT}"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", script, work]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"begun\n" and len(list(tmp_path.iterdir())) > 1
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}
