"""Write docs/api.md from the docstrings of the public names.

In the checkout, run: python -m pocml_experiments.api_reference docs/api.md
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import pocml_snn
from pocml_snn.files import atomic_file

INTRODUCTION = """# API reference

The names on this page are public; anything else may change. It is generated from the docstrings by
`python -m pocml_experiments.api_reference docs/api.md`."""
WIDTH = 100


def public_modules() -> list[ModuleType]:
    """Return the package, and those of its direct modules and sub-packages that have an `__all__`."""
    names = sorted(found.name for found in pkgutil.iter_modules(pocml_snn.__path__) if found.name[0] != "_")
    modules = [pocml_snn, *(importlib.import_module(f"pocml_snn.{name}") for name in names)]
    return [module for module in modules if getattr(module, "__all__", None)]


def _definition(item: Any) -> Any:
    # Signatures come from the source, since their run-time text varies with Python and NumPy.
    return ast.parse(textwrap.dedent(inspect.getsource(item))).body[0]


def _call(name: str, parameters: list[str], result: str = "") -> str:
    line = f"{name}({', '.join(parameters)}){result}"
    if len(line) > WIDTH:
        line = "\n".join([f"{name}(", *(f"    {parameter}," for parameter in parameters), f"){result}"])
    return f"```python\n{line}\n```"


def _parameter(name: str, annotation: ast.expr | None, default: ast.expr | None) -> str:
    text = name if annotation is None else f"{name}: {ast.unparse(annotation)}"
    return text if default is None else f"{text} = {ast.unparse(default)}"


def _signature(name: str, function: Any, *, result: bool = True) -> str:
    node = _definition(function)
    given = node.args
    leading = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(leading) - len(given.defaults)) + given.defaults
    parameters = [
        _parameter(argument.arg, argument.annotation, default)
        for argument, default in zip(leading, defaults, strict=True)
        if argument.arg not in ("self", "cls")
    ]
    if given.vararg or given.kwonlyargs:
        parameters.append("*" + (ast.unparse(given.vararg) if given.vararg else ""))
    for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        parameters.append(_parameter(argument.arg, argument.annotation, default))
    if given.kwarg:
        parameters.append(f"**{ast.unparse(given.kwarg)}")
    return _call(name, parameters, f" -> {ast.unparse(node.returns)}" if result and node.returns else "")


def _constructor(name: str, kind: type) -> str:
    if dataclasses.is_dataclass(kind):
        fields = [node for node in _definition(kind).body if isinstance(node, ast.AnnAssign)]
        named = [(ast.unparse(node.target), node.annotation, node.value) for node in fields]
        return _call(name, [_parameter(*field) for field in named if not field[0].startswith("_")])
    if inspect.isfunction(initialiser := vars(kind).get("__init__")):
        return _signature(name, initialiser, result=False)
    return f"```python\nclass {name}({', '.join(base.__name__ for base in kind.__bases__)})\n```"


def _members(name: str, kind: type) -> Iterator[str]:
    for attribute, member in vars(kind).items():
        function = member.__func__ if isinstance(member, classmethod | staticmethod) else member
        if attribute.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield from (f"#### `{name}.{attribute}`", inspect.cleandoc(member.__doc__ or ""))
        elif inspect.isfunction(function):
            yield from (f"#### `{name}.{attribute}`", _signature(attribute, function))
            yield inspect.getdoc(function) or ""


def _entry(name: str, item: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isclass(item):
        yield from (_constructor(name, item), inspect.cleandoc(_docstring(item)), *_members(name, item))
    elif inspect.isfunction(inspect.unwrap(item)):
        yield from (_signature(name, item), inspect.getdoc(item) or "")
    else:
        yield f"A constant, of type `{type(item).__name__}`."


def _docstring(kind: type) -> str:
    return ast.get_docstring(_definition(kind)) or ""  # a dataclass with none makes one up


def reference() -> str:
    """Return the page. A name that several modules offer is described under the first."""
    blocks, described = [INTRODUCTION], set()
    for module in public_modules():
        blocks += [f"## `{module.__name__}`", inspect.getdoc(module) or ""]
        items = {name: getattr(module, name) for name in module.__all__ if not name.startswith("_")}
        if repeated := [f"`{name}`" for name, item in items.items() if (name, id(item)) in described]:
            blocks.append(f"Also here, and described above: {', '.join(repeated)}.")
        for name, item in items.items():
            if (name, id(item)) not in described and not inspect.ismodule(item):
                blocks += _entry(name, item)
                described.add((name, id(item)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the API reference.")
    parser.add_argument("page", type=Path, help="the Markdown file to replace")
    with atomic_file(parser.parse_args().page, overwrite=True) as draft:
        draft.write_text(reference(), encoding="utf-8")


if __name__ == "__main__":
    main()
