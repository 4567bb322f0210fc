"""Every example in the README, the docs, the docstrings and the notebooks runs."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner
from nbclient import NotebookClient

import optsup
from optsup.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    text, names = page.read_text(), {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.S | re.M):
        exec(compile(block, page.name, "exec"), names)
    for command in re.findall(r"optsup (\w+ examples/[^\n`]*)", text.replace("\\\n", "")):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("name", main.commands)
def test_examples_in_help(name):
    printed = CliRunner().invoke(main, [name, "--help"]).output.partition("\n\nExample")[2]
    examples = re.findall(r"^ +optsup (.*)", printed.replace("\\\n", ""), re.M)
    assert any(example.startswith(name) for example in examples)
    for example in examples:
        result = CliRunner().invoke(main, shlex.split(example), catch_exceptions=False)
        assert result.exit_code == 0, result.output


def test_docstrings():
    modules = [
        found.name
        for found in pkgutil.walk_packages(optsup.__path__, "optsup.")
        if "__main__" not in found.name
    ]
    results = [doctest.testmod(importlib.import_module(name)) for name in modules]
    assert sum(result.attempted for result in results) > 50 and not any(result.failed for result in results)


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path):
    notebook = NotebookClient(nbformat.read(path, 4), timeout=300).execute()
    assert any(cell.get("outputs") for cell in notebook.cells)


def test_the_talks_examples(data):
    printed = subprocess.check_output([sys.executable, "examples/rerun_talks.py", data, "--quick"], text=True)
    assert "D+ = 0.72825" in printed and "h = 30" in printed and "10,906,096,991,208,152" in printed
