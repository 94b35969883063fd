"""What a column of results is called on an axis, and the values that a measure can take."""

import math
from collections.abc import Mapping
from typing import Any

SHARE, POSITIVE, ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)
PATHWAYS = {"theta": "Θ", "theta_back": "Θ's read-out", "psi": "Ψ", "link": "links"}
# By a parameter's first word: its unit, and the shipped rules that have it.
RULE_UNITS = {"window": ("rad", {"phase_stdp"}), "tau": ("ms", {"stdp", "triplet", "btsp", "reward_stdp"})}
ACRONYMS = {"stdp", "btsp", "cml", "hmm", "tv"}

MEASURES = {
    "accuracy": ("Accuracy (share of transitions)", SHARE),
    "binding_accuracy": ("Accuracy of binding (share of transitions)", SHARE),
    "lookup_accuracy": ("Lookup accuracy (share of transitions)", SHARE),
    "ceiling": ("Ceiling (share of transitions)", SHARE),
    "next_observation_confidence": ("Next-observation confidence (probability)", SHARE),
    "state_action_confidence": ("State-action confidence (probability)", SHARE),
    "distance_ratio": ("Distance ratio (0 is exact)", POSITIVE),
    "silent_share": ("Silent predictions (share of transitions)", SHARE),
    "reached_goal": ("Goal reached (share of seeds)", SHARE),
    "median_error": ("Median error (the trajectory's unit)", POSITIVE),
    "dead_reckoning_error": ("Dead reckoning's error (the trajectory's unit)", POSITIVE),
    "particle_filter_error": ("Particle filter's error (the trajectory's unit)", POSITIVE),
    "lost_share": ("Lost (share of the test)", SHARE),
    "mean_test_reward": ("Mean test reward (per episode)", ANY),
    "mean_test_steps": ("Mean test episode (steps)", POSITIVE),
    "train_steps": ("Learning (steps)", POSITIVE),
    "label_recognition": ("Labels recognised (share of rows)", SHARE),
    "same_symbols": ("Engines' symbols agree (share of rows)", SHARE),
    "cells_in_use": ("State cells in use", POSITIVE),
    "train_transitions": ("Training (transitions)", POSITIVE),
    "train_seconds": ("Training time (s)", POSITIVE),
    "build_seconds": ("Build time (s)", POSITIVE),
    "spikes": ("Spikes in training", POSITIVE),
    "synaptic_events": ("Synaptic events in training (estimated)", POSITIVE),
    "belief_tv": ("Engines' beliefs (total variation)", SHARE),
    "prediction_tv": ("Engines' predictions (total variation)", SHARE),
    "weight_correlation": ("Engines' changes in Θ (correlation)", (-1.0, 1.0)),
    "parted": ("Engines parted (share of seeds)", SHARE),
}
ENDINGS = {
    "share": SHARE,
    "tv": SHARE,
    "accuracy": SHARE,
    "confidence": SHARE,
    "correlation": (-1.0, 1.0),
    "error": POSITIVE,
}
SETTINGS = {
    "features": "Oscillators, D",
    "dimensions": "Embedding dimensions, n",
    "alpha": "Kernel sharpness, α",
    "initial_scale": "Initial embedding length",
    "cells": "State cells",
    "floor": "Noise floor (s.d.)",
    "leak": "Leak (probability)",
    "pseudo_count": "Pseudo-count (visits)",
    "eta_q": "Learning rate of Θ",
    "eta_v": "Learning rate of Ψ",
    "depression": "Depression, λ",
    "third_factor_period": "Period of the third factor (transitions)",
    "steps_per_slot": "Time steps per gamma slot",
    "code_range": "Range of the latency code (e-folds)",
    "spike_jitter": "Oscillators' spike jitter (ms)",
    "spike_loss": "Oscillators' spike loss (probability)",
    "state_spike_jitter": "State cells' spike jitter (ms)",
    "state_spike_loss": "State cells' spike loss (probability)",
    "frequency_spread": "Frequency spread (share of 32 Hz)",
    **{
        f"{kind}_lesion": f"{kind.title()} lesion (share of cells)"
        for kind in ("oscillator", "state", "action", "observation")
    },
    "synaptic_noise": "Synaptic noise (rad)",
    "weight_bits": "Weight precision (bits)",
    "weight_limit": "Weight limit (rad)",
    "sure_evidence": "Evidence to be sure (nats)",
    "mismatch_cost": "Cost of a mismatch (nats)",
    "habituation": "Habituation (transitions)",
    "patience": "Patience (transitions per cell)",
    "settling": "Settling (uses)",
    "replays": "Replay (rows per row walked)",
    "stored_rows": "Stored for replay (rows)",
    "recruiting": "Recruiting (share of replays)",
    "resting": "Resting (probability)",
    "replay_range": "Range of the code in replay (e-folds)",
    "steps": "Training (transitions)",
    "test_steps": "Test (transitions)",
    "episode_steps": "Episode length (transitions)",
    "size": "World size",
    "symbols": "Distinct observations",
    "observation_noise": "Observation noise (probability)",
    "slip": "Slip (probability)",
    "bins": "Bins per side",
    "env": "Environment",
    "discount": "Discount, γ",
}


def words(name: str) -> str:
    return " ".join(word.upper() if word in ACRONYMS else word for word in name.split("_"))


def title_of(name: str, own: Mapping[Any, str]) -> str:
    """The name of a column, with its unit in brackets. `own` has the caller's."""
    holder, _, parameter = name.partition(".")
    pathway, _, kind = holder.rpartition("_")
    if name in own or name in SETTINGS or name in MEASURES:
        return own[name] if name in own else SETTINGS.get(name) or MEASURES[name][0]
    if kind in ("correlation", "error") and pathway in (*PATHWAYS, "memory", "encoder"):
        text = (
            f"Engines' changes in {PATHWAYS.get(pathway, pathway)} ({'relative ' * (kind == 'error')}{kind})"
        )
    elif kind in ("rule", "schedule"):
        text = f"{PATHWAYS.get(pathway, pathway) if pathway != 'link' else pathway} {kind}"
        text = f"{words(parameter)} of the {text}" if parameter else text
    else:
        text = words(name.removeprefix("env_args."))
    return text[:1].upper() + text[1:]


def range_of(measure: str, values: list[Any]) -> tuple[float, float]:
    if all(isinstance(value, bool | None) for value in values):
        return SHARE
    return MEASURES[measure][1] if measure in MEASURES else ENDINGS.get(measure.rpartition("_")[2], ANY)


def rule_titles(rows: list[dict[str, Any]], names: list[str]) -> dict[str, str]:
    """Titles with units, for the parameters of shipped rules. Those of a user's own could be in any unit."""
    titles = {}
    for name in names:
        holder, _, parameter = name.partition(".")
        unit, having = RULE_UNITS.get(parameter.partition("_")[0], ("", set()))
        if unit and {row.get(holder) for row in rows if row[name] is not None} <= having:
            titles[name] = f"{title_of(name, {})} ({unit})"
    return titles
