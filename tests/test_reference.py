"""Every public name has a docstring in NumPy's form, which agrees with its code."""

import dataclasses
import enum
import inspect
import runpy
import tomllib
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import optsup

ROOT = Path(__file__).parents[1]
SITE = runpy.run_path(str(ROOT / "docs" / "conf.py"))
PUBLIC = SITE["public_names"]()
METHODS = {
    f"{path}.{name}": method
    for path, cls in PUBLIC.items()
    if inspect.isclass(cls)
    for name, method in SITE["public_methods"](cls, PUBLIC).items()
}


def listed(*sections):
    entries = [entry.name or entry.type for section in sections for entry in section]
    return [name.strip(" *\\") for entry in entries for name in entry.split(",")]


def faults(thing, is_entry_point=False):
    """What the docstring lacks. A class may not borrow that of its base."""
    text = inspect.cleandoc(thing.__doc__ or "") if inspect.isclass(thing) else inspect.getdoc(thing)
    if not text:
        return ["no docstring"]
    doc, is_class = NumpyDocString(text), inspect.isclass(thing)
    if is_class and issubclass(thing, BaseException | enum.Enum):
        return []
    if dataclasses.is_dataclass(thing):
        fields = {field.name for field in dataclasses.fields(thing) if not field.name.startswith("_")}
        described = listed(doc["Attributes"], doc["Parameters"])
        # A public base describes its own fields. Those kept out of both repr and JSON are working parts.
        inherited = [
            vars(base).get("__dataclass_fields__", {})
            for base in thing.__mro__[1:]
            if base in PUBLIC.values()
        ]
        hidden = [
            it.name for it in dataclasses.fields(thing) if not it.repr and not it.metadata.get("json", True)
        ]
        found = [
            f"Attributes lacks {name}" for name in sorted(fields.difference(described, hidden, *inherited))
        ]
        unknown = [name for name in described if name not in fields and not hasattr(thing, name)]
        return found + [f"there is no attribute {name}" for name in unknown]
    signature = inspect.signature(thing.__init__ if is_class else thing)
    taken = [name for name in signature.parameters if name != "self" and not name.startswith("_")]
    taken = [] if is_class and thing.__init__ is object.__init__ else taken
    described = listed(doc["Parameters"], doc["Other Parameters"])
    takes_any = any(it.kind is it.VAR_KEYWORD for it in signature.parameters.values())
    found = [f"Parameters lacks {name}" for name in taken if name not in described]
    found += [f"there is no parameter {name}" for name in described if name not in taken and not takes_any]
    if (
        not is_class
        and signature.return_annotation not in (None, "None")
        and not doc["Returns"] + doc["Yields"]
    ):
        found.append("no Returns")
    if is_entry_point and not is_class and not doc["Raises"]:
        found.append("no Raises")
    if is_entry_point and not inspect.isabstract(thing) and ">>>" not in "".join(doc["Examples"]):
        found.append("no Examples")
    return found


@pytest.mark.parametrize("name", [*PUBLIC, *METHODS])
def test_docstring_is_complete(name):
    found = faults((PUBLIC | METHODS)[name], name.removeprefix("optsup.") in optsup.__all__)
    assert not found, f"{name}: {'; '.join(found)}"


def test_faults_are_noticed():
    def function(new) -> int:
        """Summary.

        Parameters
        ----------
        old : int
        """

    expected = ["Parameters lacks new", "there is no parameter old", "no Returns", "no Raises", "no Examples"]
    assert faults(function, is_entry_point=True) == expected


def test_the_wheel_lists_every_package():
    """One that is left out still works in a checkout."""
    folders = {"optsup": "optsup", "solvers": "optsup.solvers", "models": "optsup.models"}
    present = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for folder, package in folders.items()
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert (
        set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]) == present
    )
