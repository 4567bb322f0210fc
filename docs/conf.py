"""The manual as a site: sphinx-build -W docs build/site"""

import inspect
from importlib import import_module

import optsup

project = "optsup"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
html_theme = "furo"
html_title = "optsup"
default_role = "literal"
myst_heading_anchors = 4
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

MODULES = {
    "optsup": "Tests, families and regression",
    "optsup.bounds": "Formulas for bounds",
    "optsup.regions": "Found sets and their shapes",
    "optsup.regression": "Results of regression",
    "optsup.io": "Files",
    "optsup.solvers": "LP and MIP solvers",
}
# A family's other methods serve the searches, and are for those who write a family.
FAMILY_METHODS = {"close", "contains", "describe", "from_table", "meet_distributive_cover"}


def public_names():
    """Each public function and class by its dotted name, under the first module that offers it."""
    found = {}
    for path in MODULES:
        module = optsup.bounds if path == "optsup.bounds" else import_module(path)
        own = [name for name, it in vars(module).items() if getattr(it, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", own):
            thing = getattr(module, name)
            is_code = inspect.isfunction(thing) or inspect.isclass(thing)
            if is_code and not name.startswith("_") and thing not in found.values():
                found[f"{path}.{name}"] = thing
    return found


def public_methods(cls, public):
    """The methods to list under a class: ours, unless a public base class lists them."""
    bases = [base for base in cls.__mro__[1:] if base in public.values()]
    return {
        name: method
        for name, method in inspect.getmembers(cls, inspect.isroutine)
        if not name.startswith("_")
        and (getattr(method, "__module__", None) or "").startswith("optsup")
        and (name in FAMILY_METHODS or not issubclass(cls, optsup.Family))
        and not any(hasattr(base, name) for base in bases)
    }


def _add_reference(app, page, source):
    if page != "reference":
        return
    public = public_names()
    for path, title in MODULES.items():
        names = [name for name in public if name.rpartition(".")[0] == path]
        lines = [".. autosummary::", "   :nosignatures:", "", *(f"   ~{name}" for name in names), ""]
        for name in names:
            if inspect.isfunction(public[name]):
                lines += [f".. autofunction:: {name}", ""]
                continue
            lines += [
                f".. auto{'exception' if issubclass(public[name], BaseException) else 'class'}:: {name}"
            ]
            if any(base in public.values() for base in public[name].__bases__):
                lines += ["   :show-inheritance:"]
            for method in public_methods(public[name], public):
                lines += ["", f"   .. automethod:: {method}"]
            lines += [""]
        source[0] += f"\n## {title}\n\n```{{eval-rst}}\n" + "\n".join(lines) + "```\n"


def setup(app):
    app.connect("source-read", _add_reference)
