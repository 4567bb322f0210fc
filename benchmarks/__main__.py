"""`python -m benchmarks [SUITE ...] --data FOLDER --peers PYTHON` prints the tables of
docs/performance.md.
"""

import argparse
import secrets
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Setting

SUITES = (
    *("targets", "features", "large", "quick", "studies", "scans", "regions"),
    *("flows", "tails", "reach", "estimators", "vectors"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    parser.add_argument("--peers", type=Path, help="the Python of an environment with benchmarks/peers.txt")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    for suite in arguments.suites:
        setting = Setting(arguments.data, arguments.peers, arguments.seed)
        import_module(f"benchmarks.{suite}").run(setting, lambda name: arguments.only in name)
