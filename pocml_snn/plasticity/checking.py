"""Checks a rule's text before anything is built, so that a mistake names the rule and the variable."""

import ast
import keyword
import re
from collections.abc import Collection, Mapping
from typing import Any

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.plasticity import decay
from pocml_snn.plasticity.vocabulary import (
    AT_SPIKES,
    CONSTANTS,
    DRAWS,
    FUNCTIONS,
    PHASES,
    TIMES,
    VOCABULARY,
    YIELDING,
)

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


def _statements(text: str) -> list[Any]:
    return [statement for line in _lines(text) for statement in _parse(line, "exec")]


def temporaries(text: str, taken: Collection[str]) -> dict[str, bool]:
    """Return the new names that checked statements assign, and whether each holds a condition."""
    found: dict[str, bool] = {}
    for statement in _statements(text):
        if isinstance(statement, ast.Assign) and (name := ast.unparse(statement.targets[0])) not in taken:
            found[name] = _is_condition(statement.value, [key for key in found if found[key]])
    return found


def assigned(text: str) -> set[str]:
    """The names that statements set or change."""
    nodes = (node for statement in _statements(text) for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def factors(text: str) -> set[str]:
    """The names at whose 0 checked statements do nothing, since each adds a product that holds them."""

    def of_product(node: Any) -> set[str]:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
            return of_product(node.left) | (
                of_product(node.right) if isinstance(node.op, ast.Mult) else set()
            )
        switch = re.fullmatch(r"int\((\w+) (?:>|!=) 0\)|(\w+)", ast.unparse(node))
        return {switch[1] or switch[2]} if switch else set()

    each = [
        of_product(statement.value)
        if isinstance(getattr(statement, "op", None), ast.Add | ast.Sub)
        else set()
        for statement in _statements(text)
    ]
    return set.intersection(*each) if each else set()


def given_to(rule: Any) -> list[str]:
    """The pathway's vocabulary, without the names that the rule has taken for its own."""
    statements = _statements("\n".join([rule.update, rule.on_pre, rule.on_post]))
    own = {ast.unparse(each.targets[0]) for each in statements if isinstance(each, ast.Assign)}
    own |= {*declared_variables(rule.name, rule.equations), *rule.parameters}
    names = dict.fromkeys(VOCABULARY[rule.modifies] + (() if rule.modifies in PHASES else ("efficacy",)))
    return [name for name in names if not (name in own and name in YIELDING)]


def _parse(text: str, mode: str) -> Any:
    try:
        return ast.parse(text, mode=mode).body  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"cannot read {text!r}") from None


def _check_expression(tree: ast.AST, readable: Collection[str]) -> None:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        not_a_number = isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
            raise InputError(f"a power is written **, not ^, in {ast.unparse(tree)!r}")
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
            raise unknown_name("variable", node.id, sorted(readable))


def _is_condition(node: ast.AST, conditions: Collection[str] = ()) -> bool:
    """Tell a condition from a number, and refuse their mixtures, which Brian2 handles only sometimes."""
    joins = isinstance(node, ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)
    converts = isinstance(node, ast.Call) and ast.unparse(node.func) == "int"
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.expr) and _is_condition(part, conditions) != joins and not converts:
            text = ast.unparse(part)
            raise InputError(
                f"{text!r} is a number; compare it, as in {text} > 0" if joins else _use_int(part)
            )
    if isinstance(node, ast.Name):
        return node.id in conditions
    return joins or isinstance(node, ast.Compare) or isinstance(getattr(node, "value", None), bool)


def _use_int(node: ast.AST) -> str:
    return f"{ast.unparse(node)!r} is a condition; write int({ast.unparse(node)}) for a number"


def _check_new_name(name: str, taken: Collection[str]) -> None:
    legal = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and not keyword.iskeyword(name)
    if not legal:
        raise InputError(f"{name!r} cannot name a variable")
    if f"_{name}".endswith(("_pre", "_post")):
        raise InputError(f"{name!r} cannot name a variable: Brian2 reserves pre and post as endings")
    if name in (*taken, *FUNCTIONS.keys() - DRAWS, *CONSTANTS, "feedback", "dt", "event", "driven"):
        raise InputError(f"the name {name!r} is already taken")


def _check_statements(text: str, readable: Collection[str], writable: Collection[str]) -> set[str]:
    """Return the names written. A name that is new becomes a temporary."""
    known, written, conditions = set(readable), set(), set[str]()
    for statement in _statements(text):
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        assigns = isinstance(statement, ast.Assign | ast.AugAssign) and len(targets) == 1
        operator = getattr(statement, "op", ast.Add())
        if not (assigns and isinstance(targets[0], ast.Name) and isinstance(operator, _SYNTAX)):
            raise InputError(f"{ast.unparse(statement)!r} is not a statement such as 'x += y'")
        name = targets[0].id
        _check_expression(statement.value, known)
        if name in conditions or (name in readable and name not in writable):
            choices = ", ".join(writable) or "variables that its equations declare"
            raise InputError(f"{name!r} cannot be changed here, only {choices}")
        if name not in known and isinstance(statement, ast.AugAssign):
            raise unknown_name("variable", name, sorted(known))
        if name not in known:
            _check_new_name(name, known)
        if _is_condition(statement.value, conditions):
            if name in known:
                raise InputError(_use_int(statement.value))
            conditions.add(name)
        known.add(name)
        written.add(name)
    # A temporary that nothing reads is most often a misspelt variable.
    read = {
        node.id
        for statement in _statements(text)
        for node in ast.walk(statement.value)
        if isinstance(node, ast.Name)
    }
    for name in sorted(written - read - set(readable)):
        hint = f" ({unknown_name('variable', name, writable)})" if writable else ""
        raise InputError(f"{name!r} is set, but neither declared nor read{hint}")
    return written


def _refuse_reading(text: str, names: set[str], reason: str) -> None:
    for name in sorted(names & set(re.findall(r"\w+", "\n".join(_lines(text))))):
        raise InputError(f"{name!r} {reason}")


def _check_derivative(name: str, text: str, constants: Mapping[str, float]) -> None:
    tree = _parse(text, "eval")
    _check_expression(tree, [name, *constants, *CONSTANTS])
    _is_condition(tree)
    if any(isinstance(node, ast.Call) and ast.unparse(node.func) in DRAWS for node in ast.walk(tree)):
        raise InputError(f"d{name}/dt is solved exactly between spikes, so it cannot draw random numbers")
    if not decay.is_rate_of_change(text, name, constants):
        raise InputError(f"d{name}/dt must be a change per unit of time, such as -{name}/(200*ms)")
    if decay.degree(tree, name) > 1:
        raise InputError(f"d{name}/dt must be linear in {name!r}")


def check_rule(rule: Any) -> None:
    own, written = declared_variables(rule.name, rule.equations), set()
    try:
        for part in ("update", "on_pre", "on_post"):
            _statements(getattr(rule, part))
        part, given = "names", given_to(rule)
        readable = [*given, *own, *rule.parameters, "pi", "inf"]
        for name in own:
            _check_new_name(name, [*given, *rule.parameters])
        for name in rule.parameters:
            _check_new_name(str(name), given)
        part = "equations"
        for name, derivative in own.items():
            if derivative is not None:
                _check_derivative(name, derivative, rule.parameters)
        for part in ("on_pre", "on_post"):
            unknown = set() if rule.modifies in PHASES else set(given[1:]) - set(AT_SPIKES)
            _refuse_reading(getattr(rule, part), unknown, "is known only at the end of a row, in update")
            written |= _check_statements(getattr(rule, part), readable, [given[0], *own])
        if rule.modifies == "theta":
            part = "feedback"
            if len(_lines(rule.feedback)) != 1:
                raise InputError("it must be one expression, on one line")
            feedback = _parse(_lines(rule.feedback)[0], "eval")
            _check_expression(feedback, readable)
            if _is_condition(feedback):
                raise InputError(_use_int(feedback))
        part = "update"
        _refuse_reading(rule.update, {"efficacy"} & set(given), "belongs to a spike, in on_pre or on_post")
        if given[0] not in written | _check_statements(rule.update, readable, [given[0], *own]):
            raise InputError(f"it never changes {given[0]!r}")
    except InputError as error:
        raise InputError(f"rule {rule.name!r}, in its {part}: {error}") from None
