import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("MPLBACKEND", "Agg")
# A background job inherits an ignored SIGINT, under which the tests of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=400)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which are not ours to distribute."""
    folder = Path(os.environ.get("OPTSUP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        if "OPTSUP_DATA" in os.environ:
            pytest.fail(f"OPTSUP_DATA names {folder}, which is no folder")
        pytest.skip("the real data sets are absent; set OPTSUP_DATA to their folder")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the real data sets are named, as in CI, a test that reads them may not skip for any reason."""
    report = yield
    if report.skipped and "data" in getattr(item, "fixturenames", ()) and "OPTSUP_DATA" in os.environ:
        report.outcome, report.longrepr = "failed", f"A test of the real data skipped: {report.longrepr}"
    return report


@pytest.fixture
def without_heuristics(monkeypatch):
    """Small cases are mostly settled by the first guess, which would leave the exact routes untested."""
    from optsup.capacity import vc
    from optsup.families import base

    monkeypatch.setattr(base.Family, "guess", base.Family.offer_trivial)
    monkeypatch.setattr(vc, "large_generator", lambda *arguments: [])
    by_subsets = vc._by_subsets
    monkeypatch.setattr(vc, "_by_subsets", lambda *given, exhaustive: exhaustive and by_subsets(*given, True))
