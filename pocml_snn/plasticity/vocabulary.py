"""What a rule may read. Nothing here reaches beyond the synapse's two cells, and what is broadcast.

The manual defines the common names. The others are:

- depression: λ. even: 1 over the observations known.
- fired, spike_phase: after a pair of spikes, the chance that the oscillator would have fired under thresholds, and
  the pair's middle.
- In recruitment, recruited is 1 as the cell is recruited, which is also a plateau; noise is the running share of
  mismatches; closing is 1 as an action takes a partner; and contrast is half the difference of their innate phases.
- In REM replay, at Θ: active is the rise in the cell's share of the belief, times Σû² before the move, or 0 if that
  is under 0.2; lag is the oscillator's spike phase less the weight, within ±π. At Ψ: active is 1 for the action
  taken, and lag is −Σ active·sin(lag) over the oscillator's synapses of Θ.
- At a dendrite, plateau is the share of this step that its own plateau lasts, and rate is 1.
- In the encoder, weight and sense run from 0 to 1, a free cell's weights are 0.5, and surprise is 0. In `on_pre`,
  efficacy is the sense.
- In continuous space, visits is the mean of the cell's counts, and give is
  map_pull*posterior*stiffening/(stiffening + visits).
"""

SIGNALS = ("reward", "surprise", "plateau")
_BROADCAST = ("rate", "third_factor", *SIGNALS)
_STATE_CELL = ("posterior", "prior", "recruited")
_OSCILLATOR = ("expected_phase", "spike_phase", "fired")
_PLACE_CELL = (*_BROADCAST, "posterior", "recruited", "closeness", "visits")

# By pathway. The first name is the weight.
VOCABULARY = {
    "theta": ("theta", *_BROADCAST, *_STATE_CELL, "gain", "depression", *_OSCILLATOR),
    "psi": ("psi", *_BROADCAST, "feedback", "active", "closing", "contrast", *_OSCILLATOR),
    "phase": ("phase", *_BROADCAST, "active", "lag", "fired"),
    "memory": ("count", *_BROADCAST, *_STATE_CELL, "observed", "visits", "noise", "even"),
    "link": ("count", *_BROADCAST, "belief", "posterior", "flow"),
    "plateau": ("weight", *_BROADCAST),
    "encoder": ("weight", *_BROADCAST, "sense", "won", "wins", "recruited"),
    "reward": ("value", "rate", "reward", "surprise", "flow", "visits"),
    "place": ("theta", *_PLACE_CELL, "give", "map_pull", "stiffening", "shift", "spike_phase", "fired"),
    "sense": ("weight", *_PLACE_CELL, "sense", "sensed", "count", "sense_memory"),
}
IN_SPACE = ("place", "sense")  # the continuous learner's
PHASES = ("theta", "psi", "phase")
# At a spike the row is not over, so in any other pathway `on_pre` and `on_post` read no more than this.
AT_SPIKES = (*_BROADCAST, "efficacy")
DRAWS = ("rand", "randn")
# A rule that declares or sets one of these names means a variable of its own.
YIELDING = (
    *SIGNALS,
    *DRAWS,
    "third_factor",
    "efficacy",
    "recruited",
    "closing",
    "contrast",
    "visits",
    "noise",
    "even",
)

FUNCTIONS = dict.fromkeys(("sin", "cos", "tan", "tanh", "exp", "log", "sqrt", "abs", "sign"), 1)
FUNCTIONS |= dict.fromkeys(("arcsin", "arccos", "arctan", "floor", "ceil", "int"), 1) | {"clip": 3}
FUNCTIONS |= dict.fromkeys(DRAWS, 0)
TIMES = ("ms", "second")
CONSTANTS = ("pi", "inf", *TIMES)
