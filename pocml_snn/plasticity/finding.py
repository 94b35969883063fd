"""Finds a rule from its name, from a user's file, or from its stored form."""

import runpy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pocml_snn import migrations
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.plasticity import shipped as rules
from pocml_snn.plasticity.published import ALL
from pocml_snn.plasticity.rule import Rule, compiled_form


def shipped(pathway: str) -> dict[str, Rule]:
    found = (rule for rule in vars(rules).values() if isinstance(rule, Rule))
    return {rule.name: rule for rule in (*found, *ALL) if rule.modifies == pathway}


def split_rule_file(text: str) -> tuple[Path, str] | None:
    """Return the file and the variable of "FILE.py" or "FILE.py:NAME"; `None` for any other text."""
    path, _, variable = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    return (Path(path), variable) if path.endswith(".py") else None


def _from_file(path: Path, variable: str, pathway: str) -> Rule:
    if not path.is_file():
        raise InputError(f"the rule file {path} does not exist")
    try:
        defined = runpy.run_path(str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:
        raise InputError(f"the rule file {path} failed with {type(error).__name__}: {error}") from None
    found = {name: value for name, value in defined.items() if isinstance(value, Rule)}
    if variable in found:
        return found[variable]
    if variable and found:
        raise unknown_name(f"rule in {path}:", variable, found)
    own = {name: rule for name, rule in found.items() if rule.modifies == pathway}
    own = {name: rule for name, rule in own.items() if not any(rule is s for s in shipped(pathway).values())}
    if len(own) != 1:
        advice = f"; name one, as in {path}:{next(iter(own))}" if own else ""
        raise InputError(f"{path} defines {len(own)} rules for {pathway}{advice}")
    return next(iter(own.values()))


def _from_stored(stored: Mapping[str, object], pathway: str) -> Rule:
    try:
        rule = Rule(**{**migrations.stored_rule(stored), "twin": None})  # type: ignore[arg-type]
    except (TypeError, AttributeError, KeyError, ZeroDivisionError):
        raise InputError(f"{pathway}_rule is not a rule: {dict(stored)!r}") from None
    # A file holds no Python, so only a rule that ships gets its twin back.
    twins = (known.twin for known in shipped(pathway).values() if compiled_form(known) == compiled_form(rule))
    return replace(rule, twin=next(twins, None))


def find_rule(value: object, pathway: str) -> Rule:
    if isinstance(value, Rule):
        rule = value
    elif isinstance(value, Mapping):
        rule = _from_stored(value, pathway)
    elif in_file := split_rule_file(str(value)):
        rule = _from_file(*in_file, pathway)
    elif str(value) in shipped(pathway):
        rule = shipped(pathway)[str(value)]
    else:
        raise unknown_name(f"{pathway}_rule", value, shipped(pathway))
    if rule.modifies != pathway:
        raise InputError(f"rule {rule.name!r} modifies {rule.modifies}, so it cannot be the {pathway}_rule")
    return rule
