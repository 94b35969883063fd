"""Fits a rule's text to a pathway: its names, freezing, and damage to the weights."""

import itertools
import re
from typing import Any

import numpy as np

from pocml_snn.circuit.rhythm import Rhythm, draw, fresh_draw
from pocml_snn.circuit.trigonometry import cosine_and_sine
from pocml_snn.simulator.internals import read_broadcast

BROADCAST = ("reward", "surprise", "plateau")
PARTS = ("update", "on_pre", "on_post", "feedback")
# What a latency-coded spike weighs, with 1 for the first time step of its slot.
EFFICACY = "(efficacy_{0}*exp(code_range_{0}*dt/(2*gamma)))"
DRAW = re.compile(r"\b(randn?) *\( *\)")

WEIGHT_DAMAGE = """
weight_noise : 1 (shared, constant)    # added at each update, in radians
weight_step : 1 (shared, constant)     # between the levels of a weight of few bits; 0 for exact
weight_limit : 1 (shared, constant)
"""


def phase_synapse(weight: str) -> tuple[str, str, dict[str, Any]]:
    """Return the equations of a weight that is a phase, the statements that follow a change, and its dtypes.

    Its cosine and sine are kept beside it, in single precision, so that a spike costs no trigonometry.
    """
    equations = (
        f"{weight} : 1  # in radians, never wrapped\ncos_{weight} : 1\nsin_{weight} : 1\n{WEIGHT_DAMAGE}"
    )
    refresh = statements(cosine_and_sine(weight))
    return equations, refresh, {f"cos_{weight}": np.float32, f"sin_{weight}": np.float32}


def statements(*blocks: str) -> str:
    return "\n".join(line.strip() for block in blocks for line in block.splitlines() if line.strip())


def _copying(text: str) -> str:
    """On the NumPy target, `old = x` shares x's array, and `x += y` then changes both. A call makes a copy."""
    return re.sub(r"(?m)(^|;)( *\w+) *= *\(?([A-Za-z_]\w*)\)? *(?=;|$)", r"\1\2 = clip(\3, -inf, inf)", text)


class FittedRule:
    """`rule` is a rule's compiled form; `names` maps the rule's vocabulary to the pathway's variables.

    Any word of a pathway's vocabulary that `names` lacks is broadcast, or else 0. `synapse` numbers the synapses,
    for random draws, and `stream` keeps those of one pathway apart from another's.
    """

    def __init__(
        self,
        rule: dict[str, Any],
        names: dict[str, str],
        synapse: str = "i*N_post + j",
        stream: int = 0,
        prefix: str = "rule_",
    ) -> None:
        self._names = (
            dict.fromkeys(rule["reads"], "0.0") | {name: f"heard_{name}" for name in BROADCAST} | names
        )
        # A prefix keeps the rule's own names clear of the circuit's, and of another rule's.
        self._names |= {name: f"{prefix}{name}" for name in rule["own_names"]}
        self._rule, self._synapse, self._stream, self._prefix = rule, synapse, stream, prefix

    def listen(self, synapses: Any, rhythm: Rhythm) -> None:
        """Connect the synapses to what is broadcast. Call it once they are made."""
        for name, (source, variable) in rhythm.broadcast.items():
            read_broadcast(synapses, f"heard_{name}", rhythm.source_of(source), variable)

    def changes_weight(self, part: str) -> bool:
        return part in self._rule["changing"]

    def __getitem__(self, part: str) -> str:
        return self._worded(self._rule[part], part)

    def _worded(self, text: str, part: str, **more: str) -> str:
        names, numbers = self._names | more, itertools.count()

        def uniform() -> str:
            return fresh_draw(self._synapse, (next(numbers) * 4 + PARTS.index(part)) * 8 + self._stream)

        def drawn(call: re.Match[str]) -> str:
            return (
                uniform() if call[1] == "rand" else f"(sqrt(-2*log(1 - {uniform()}))*cos(2*pi*{uniform()}))"
            )

        text = re.sub(r"#.*", "", text)
        if part == "equations":
            text = re.sub(r"\bd(\w+)\s*/\s*dt\b", rf"d{self._prefix}\1/dt", text)  # a derivative
        text = re.sub(r"\b[A-Za-z_]\w*\b(?! *\( *\))", lambda word: names.get(word[0], word[0]), text)
        return _copying(DRAW.sub(drawn, text))

    @property
    def equations(self) -> str:
        constants = (f"{self._prefix}{name} : 1 (shared, constant)" for name in self._rule["parameters"])
        return statements(self["equations"], *constants)

    def update(self, weight: str, part: str = "update", *, rate: str | None = None, **names: str) -> str:
        """The statements of one part, undone where the pathway is frozen. They leave the old weight in `before`.

        `rate` and `names` hold for this part alone.
        """
        rate = rate or self._names["rate"]
        text = self._worded(self._rule[part], part, rate=rate, **names)
        if not self.changes_weight(part):
            return statements(text)
        undo = f"{weight} = int({rate} > 0)*{weight} + int({rate} <= 0)*before"
        return statements(_copying(f"before = {weight}"), text, undo)

    def phase_update(
        self, weight: str, purpose: int, part: str = "update", *, rate: str | None = None
    ) -> str:
        """The same for a `phase_synapse`, with damage, and with its cosine and sine brought up to date."""
        if not self.changes_weight(part):
            return self.update(weight, part, rate=rate)
        purpose += 16 * PARTS.index(part)
        return statements(self.damaged_update(weight, purpose, part, rate=rate), phase_synapse(weight)[1])

    def damaged_update(
        self, weight: str, purpose: int, part: str = "update", *, rate: str | None = None
    ) -> str:
        """The same as `update`, with noise and stochastic rounding on each weight that the rule moved."""
        synapse = "i*N_post + j"
        return statements(
            self.update(weight, part, rate=rate),
            f"""
            moved = {weight} != before
            noisy = moved and weight_noise > 0
            coarse = moved and weight_step > 0
            {weight} += int(noisy)*weight_noise*{draw("normal", synapse, purpose)}
            spacing = weight_step + int(weight_step == 0)
            level = int(coarse)*floor({weight}/spacing + {draw("uniform", synapse, purpose + 1)})
            {weight} += int(coarse)*(clip(level*weight_step, -weight_limit, weight_limit - weight_step) - {weight})
            """,
        )
