"""The linear equations by which a rule's variables change between spikes, without Brian2, which is slow to import."""

import ast
from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.plasticity.vocabulary import DRAWS, FUNCTIONS

_NUMPY = {name: getattr(np, name) for name in FUNCTIONS.keys() - {"int", *DRAWS}}
_NUMPY |= {"int": lambda value: np.trunc(1.0 * value), "pi": np.pi, "inf": np.inf}


def _evaluated(derivative: str, values: Mapping[str, float], second: float = 1.0) -> float:
    """`derivative` has been checked, so it holds nothing but arithmetic."""
    tree = ast.parse(derivative, mode="eval")
    names = _NUMPY | {name: np.float64(value) for name, value in values.items()}
    names |= {"second": second, "ms": second / 1000}
    try:
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant):
                node.value = float(node.value)  # type: ignore[arg-type]  # whole numbers never overflow
        with np.errstate(all="ignore"):
            return float(eval(compile(tree, "derivative", "eval"), {"__builtins__": {}}, names))
    except (ArithmeticError, TypeError):
        return np.nan


def _unremarkable(names: Collection[str]) -> dict[str, float]:
    """Values at which no term vanishes by chance."""
    return {name: 0.3 + 0.6 * np.sin(place) ** 2 for place, name in enumerate(sorted(names), 1)}


def is_rate_of_change(derivative: str, name: str, parameters: Mapping[str, float]) -> bool:
    """Whether it has the unit 1/second: then it halves in a unit of time twice as long.

    A term may vanish or count only at the values given, so it is tried at those too.
    """
    values = _unremarkable([name, *parameters])
    first, halved = (
        np.array([_evaluated(derivative, at, second) for at in (values, {**values, **parameters})])
        for second in (1, 2)
    )
    return bool(np.allclose(first, 2 * halved, 1e-9, 0, equal_nan=True) and not np.isnan(first[0]))


def degree(node: ast.AST, name: str) -> float:
    """The highest power of a variable in an expression, or infinity if that is no polynomial."""
    parts = [degree(part, name) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    match node:
        case ast.Name():
            return node.id == name
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()) | ast.BinOp(op=ast.Add() | ast.Sub()):
            return max(parts)
        case ast.BinOp(op=ast.Mult()):
            return sum(parts)
        case ast.BinOp(op=ast.Div()) | ast.BinOp(op=ast.Pow(), right=ast.Constant(1)) if not parts[1]:
            return parts[0]
    return np.inf if any(parts) else 0


def linear_terms(derivative: str, name: str, parameters: Mapping[str, float]) -> tuple[float, float]:
    """Return a and b of dx/dt = ax + b, per second."""
    offset = _evaluated(derivative, {**parameters, name: 0})
    return _evaluated(derivative, {**parameters, name: 1}) - offset, offset


def relaxed(values: Array, terms: tuple[float, float], seconds: Array | float) -> Array:
    """Return the variable as it is so much later, if no spike comes."""
    slope, offset = terms
    if not slope:
        return values + offset * seconds
    return values * np.exp(slope * seconds) + offset / slope * np.expm1(slope * seconds)
