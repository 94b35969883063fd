"""Checks a rule's text before anything is built, so that a mistake names the rule and the variable."""

import ast
import keyword
import re
from collections.abc import Collection
from typing import Any

from pocml_snn.errors import InputError, unknown_name

_OSCILLATOR = ("expected_phase", "spike_phase", "fired")
# What a rule may read. The first name is the weight. Nothing here reaches beyond the synapse's two cells.
VOCABULARY = {
    "theta": ("theta", "rate", "gain", "posterior", "prior", "depression", "third_factor", *_OSCILLATOR),
    "psi": ("psi", "rate", "feedback", "active", "third_factor", *_OSCILLATOR),
    "memory": ("count", "rate", "posterior", "prior", "observed", "third_factor"),
}
FUNCTIONS = dict.fromkeys(("sin", "cos", "tan", "tanh", "exp", "log", "sqrt", "abs", "sign"), 1)
FUNCTIONS |= dict.fromkeys(("arcsin", "arccos", "arctan", "floor", "ceil", "int"), 1) | {"clip": 3}
TIMES = ("ms", "second")
CONSTANTS = ("pi", "inf", *TIMES)
_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Call, ast.Name, ast.Constant, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd),
    *(ast.And, ast.Or, ast.Not, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)
_PLAIN = re.compile(r"(\w+)\s*:\s*1")
_DIFFERENTIAL = re.compile(r"d(\w+)\s*/\s*dt\s*=(.+):\s*1\s*\(\s*event-driven\s*\)")


def _lines(text: str) -> list[str]:
    return [line for raw in text.splitlines() if (line := raw.partition("#")[0].strip())]


def declared_variables(rule_name: str, equations: str) -> dict[str, str | None]:
    """Return each variable of a rule, with its derivative if it has one."""
    declared: dict[str, str | None] = {}
    for line in _lines(equations):
        match = _PLAIN.fullmatch(line) or _DIFFERENTIAL.fullmatch(line)
        if not match:
            forms = "'trace : 1' or 'dtrace/dt = -trace/(200*ms) : 1 (event-driven)'"
            raise InputError(f"rule {rule_name!r}: the equation {line!r} must have the form {forms}")
        if match[1] in declared:
            raise InputError(f"rule {rule_name!r}: {match[1]!r} is declared twice")
        declared[match[1]] = match[2].strip() if match.lastindex == 2 else None
    return declared


def temporaries(text: str) -> set[str]:
    """The names that plain `=` statements assign."""
    return set(re.findall(r"(?:^|;)\s*(\w+)\s*=(?!=)", "\n".join(_lines(text)), re.MULTILINE))


def _parse(text: str, mode: str) -> Any:
    try:
        return ast.parse(text, mode=mode).body  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"cannot read {text!r}") from None


def _check_expression(tree: ast.AST, readable: Collection[str]) -> None:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        not_a_number = isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
        if not isinstance(node, _SYNTAX) or not_a_number or (isinstance(node, ast.Compare) and node.ops[1:]):
            raise InputError(f"{ast.unparse(tree)!r} is not a Brian2 expression")
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            if name not in FUNCTIONS:
                raise unknown_name("function", name, FUNCTIONS)
            if len(node.args) != FUNCTIONS[name]:
                raise InputError(f"{name} takes {FUNCTIONS[name]} argument(s) in {ast.unparse(tree)!r}")
        elif isinstance(node, ast.Name) and id(node) not in called and node.id not in readable:
            if node.id in TIMES:
                raise InputError(f"{node.id!r} belongs in a differential equation: all else has no unit")
            raise unknown_name("variable", node.id, readable)


def _check_new_name(name: str, taken: Collection[str]) -> None:
    legal = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and not keyword.iskeyword(name)
    if not legal or name.endswith(("_pre", "_post")):
        raise InputError(f"{name!r} cannot name a variable")
    if name in (*taken, *FUNCTIONS, *CONSTANTS, "dt", "event", "driven"):
        raise InputError(f"the name {name!r} is already taken")


def _check_statements(text: str, readable: Collection[str], writable: Collection[str]) -> set[str]:
    """Return the names written. A name that is new becomes a temporary."""
    known, written = set(readable), set()
    for line in _lines(text):
        for statement in _parse(line, "exec"):
            targets = getattr(statement, "targets", [getattr(statement, "target", None)])
            assigns = isinstance(statement, ast.Assign | ast.AugAssign) and len(targets) == 1
            operator = getattr(statement, "op", ast.Add())
            if not (assigns and isinstance(targets[0], ast.Name) and isinstance(operator, _SYNTAX)):
                raise InputError(f"{line!r} is not a statement such as 'x += y'")
            name = targets[0].id
            _check_expression(statement.value, known)
            if name in readable and name not in writable:
                raise InputError(f"{name!r} cannot be changed here")
            if name not in known and isinstance(statement, ast.AugAssign):
                raise unknown_name("variable", name, known)
            if name not in known:
                _check_new_name(name, known)
            known.add(name)
            written.add(name)
    return written


def _check_derivative(name: str, text: str, constants: Collection[str]) -> None:
    _check_expression(_parse(text, "eval"), [name, *constants, *CONSTANTS])
    # Only these rules need Brian2 to check them, and it is slow to import.
    import brian2
    from brian2.parsing.expressions import parse_expression_dimensions
    from brian2.stateupdaters.base import UnsupportedEquationsException
    from brian2.stateupdaters.exact import get_linear_system

    known = {key: brian2.core.variables.Constant(key, 1.0) for key in (name, *constants, "pi", "inf")}
    known |= {key: brian2.core.variables.Constant(key, 1.0, dimensions=brian2.second.dim) for key in TIMES}
    try:
        per_second = parse_expression_dimensions(text, known | brian2.DEFAULT_FUNCTIONS) == brian2.Hz.dim
    except (brian2.DimensionMismatchError, SyntaxError):
        per_second = False
    if not per_second:
        raise InputError(f"d{name}/dt must be a change per unit of time, such as -{name}/(200*ms)")
    try:
        plain = re.sub(
            r"\b(\w+)\b", lambda word: f"rule_{word[0]}" if word[0] in (name, *constants) else word[0], text
        )
        get_linear_system(brian2.Equations(f"drule_{name}/dt = {plain} : 1"), {})
    except UnsupportedEquationsException:
        raise InputError(f"d{name}/dt must be linear in {name!r}") from None


def check_rule(rule: Any) -> None:
    given = VOCABULARY[rule.modifies]
    own = declared_variables(rule.name, rule.equations)
    readable = [*given, *own, *rule.parameters, "pi", "inf"]
    part = "names"
    try:
        for name in own:
            _check_new_name(name, [*given, *rule.parameters])
        for name in rule.parameters:
            _check_new_name(str(name), given)
        part = "equations"
        for name, derivative in own.items():
            if derivative is not None:
                _check_derivative(name, derivative, rule.parameters)
        for part in ("on_pre", "on_post"):
            _check_statements(getattr(rule, part), readable, own)
        if rule.modifies == "theta":
            part = "feedback"
            _check_expression(_parse(rule.feedback.strip(), "eval"), readable)
        part = "update"
        if given[0] not in _check_statements(rule.update, readable, [given[0], *own]):
            raise InputError(f"it never changes {given[0]!r}")
    except InputError as error:
        raise InputError(f"rule {rule.name!r}, in its {part}: {error}") from None
