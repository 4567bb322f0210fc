"""Compiled kernels: kept outside the package, and never stale."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from optsup.core import kernel_cache

KERNEL = "from optsup.core.jit import kernel\nfrom optsup.{} import {}\n@kernel\ndef {}(x): return {}\n"
# The result, and whether it came from the cache.
CALL = """
import numba, numpy as np
from optsup.caller import outer
assert numba.config.CACHE_DIR == {!r}
try:
    print(outer(np.zeros(4)[:2]), len(outer.stats.cache_hits))
except IndexError:
    print("out of bounds")
"""


@pytest.fixture
def package(tmp_path):
    """A package of two kernels in two files, and a constant in a third."""
    core = tmp_path / "site" / "optsup" / "core"
    core.mkdir(parents=True)
    for name in ("jit.py", "kernel_cache.py"):
        shutil.copy(Path(kernel_cache.__file__).with_name(name), core)
    for name, text in {
        "__init__": "",
        "unrelated": "",
        "constants": "ONE = 1",
        "callee": KERNEL.format("constants", "ONE", "inner", "x[2] + ONE"),
        "caller": KERNEL.format("callee", "inner", "outer", "inner(x)"),
    }.items():
        (core.parent / f"{name}.py").write_text(text)
    return core.parent


def call(package, **settings):
    settings.setdefault("NUMBA_CACHE_DIR", str(package.parents[1] / "cache"))
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "0"} | settings
    command = [sys.executable, "-B", "-c", CALL.format(settings["NUMBA_CACHE_DIR"])]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def test_kernels_are_reused_until_a_source_or_a_setting_changes(package, tmp_path):
    (package / "core" / "__pycache__").mkdir()
    (package / "core" / "__pycache__" / "old.nbi").touch()
    assert call(package) == "1.0 0"
    assert not list(package.rglob("*.nb?")) and list((tmp_path / "cache" / "optsup").rglob("*.nbc"))
    (package / "unrelated.py").write_text("# edited")
    assert call(shutil.copytree(package, tmp_path / "copy" / "optsup")) == "1.0 1"
    assert call(package, NUMBA_BOUNDSCHECK="1") == "out of bounds"
    (package / "constants.py").write_text("ONE = 2")
    assert call(package) == "2.0 0"


def test_every_kernel_is_in_the_key():
    root = Path(kernel_cache.__file__).parents[1]
    texts = kernel_cache.kernel_sources(root).values()
    assert all(
        path.read_bytes() in texts for path in root.rglob("*.py") if "\n@kernel\n" in path.read_text("utf-8")
    )


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    """No home to write in. Gives the place that is tried next."""
    (tmp_path / "file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "user_cache_path", lambda *name, **options: tmp_path / "file" / "cache")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path / f"optsup-kernels-{os.getuid()}"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_without_a_home_only_a_private_folder_is_trusted(homeless):
    assert kernel_cache.kernel_folder.__wrapped__().parent == homeless
    homeless.chmod(0o777)
    assert kernel_cache.kernel_folder.__wrapped__() is None


def test_kernels_run_without_any_cache(monkeypatch):
    from optsup.core import jit

    monkeypatch.setattr(jit, "kernel_folder", lambda: None)
    double = jit.kernel(lambda x: 2 * x)
    assert double(2) == 4 and double.stats.cache_path is None


def test_old_folders_go_and_others_files_stay(tmp_path, monkeypatch):
    root = tmp_path / "optsup"
    names = [f"kernels-{age:016x}" for age in range(12)]
    for age, name in enumerate([*names, "notes"]):
        (root / name).mkdir(parents=True)
        (mark := root / name / "used").touch()
        os.utime(mark, (0, mark.stat().st_mtime - 60 * (age + 1) if age else 0))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    own = kernel_cache.kernel_folder.__wrapped__()
    assert {path.name for path in root.iterdir()} == {own.name, *names[1:8], "notes"}
