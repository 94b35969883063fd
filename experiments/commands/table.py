"""The table that `pocml run` and `pocml act` print of a summary."""

from typing import Any

ROWS = {
    "mean_test_reward": "mean test reward",
    "mean_test_steps": "mean steps of a test episode",
    "stopped_test_episodes": "test episodes unfinished",
    "median_error": "median error",
    "dead_reckoning_error": "  of dead reckoning",
    "particle_filter_error": "  of a filter with the map",
    "lost_share": "share of the test spent lost",
    "accuracy": "accuracy",
    "symbols_in_use": "symbols of the encoder",
    "label_accuracy": "accuracy of the next label",
    "binding_share": "binding's share of the priors",
    "binding_accuracy": "accuracy of binding alone",
    "next_observation_confidence": "next-observation confidence",
    "state_action_confidence": "state-action confidence",
    "distance_ratio": "distance ratio",
    "cells_in_use": "cells in use",
    "reached_goal": "reached the goal",
    "train_transitions": "training transitions",
    "train_steps": "steps of learning",
    "train_seconds": "training seconds",
    "seconds": "seconds of learning",
}
OF_WALKS = ("accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else f"{value:,}"


def _agreement(found: dict[str, Any]) -> list[str]:
    shown = {key: "-" if value is None else f"{value:.4f}" for key, value in found.items()}
    pathways = [key.removesuffix("_error") for key in found if key.endswith("_error")]
    exact = (
        "From an unknown start, the predictions' TV from an exact filter's: "
        "spiking {spiking_exact_prediction_tv}, rate {rate_exact_prediction_tv}."
    )
    verdict = "The engines have parted" if found["parted"] else "Between the engines"
    return [
        f"\n{verdict}: belief TV {shown['belief_tv']}, prediction TV {shown['prediction_tv']}.",
        *[exact.format(**shown)] * (found.get("rate_exact_prediction_tv") is not None),
        f"{'change in':18}{'correlation':>12}{'error':>10}",
        *(
            f"{name:18}{shown[f'{name}_correlation']:>12}{shown[f'{name}_error']:>10}"
            for name in pathways
            if found[f"{name}_error"] is not None
        ),
    ]


def _notes_on_space(summary: dict[str, Any], engines: list[str]) -> list[str]:
    unit = summary["unit"] or "the file's unit"
    if summary[engines[0]]["origin"] is None:
        notes = [
            "There are no errors to show: they need x and y, as the velocity has them, in training and test."
        ]
    else:
        notes = [f"Errors are in {unit}, from 10 s into the test. Dead reckoning is told where it starts."]
    if (apart := (summary["agreement"] or {}).get("position_difference")) is not None:
        notes.append(f"The engines' estimates are a median of {apart:.3g} apart.")
    return notes


def table(summary: dict[str, Any]) -> str:
    engines = [engine for engine in ("spiking", "rate") if summary[engine]]
    spared = (summary["rate"] or {}).get("without_damage")
    titles = [engine + "*" * bool(spared and engine == "rate") for engine in engines]
    rows = [[f"{summary['protocol']}, seed {summary['seed']}", *titles]]
    rows += [
        [title, *(_cell(summary[engine][key]) for engine in engines)]
        for key, title in ROWS.items()
        if key in summary[engines[0]] and not (key in OF_WALKS and "simulated" in summary)
    ]
    lines = [f"{title:30}" + "".join(f"{cell:>10}" for cell in cells) for title, *cells in rows]
    lines.append("")
    if spared:
        lines.append(f"* The rate engine has no spikes, and ran without {spared}.")
    if "env" in summary:
        return "\n".join(lines)
    if "simulated" in summary:
        return "\n".join(lines + _notes_on_space(summary, engines))
    if any(summary[engine]["carried_by"] != "binding" for engine in engines):
        lines.append("The confidences and the distance ratio are the paper's measures, of binding alone.")
    if summary["spiking"] and summary["protocol"] == "unsupervised":
        lines.append("The test ran on a grounded map's circuit, frozen and untaught.")
    if summary["spiking"] and (silent := summary["spiking"].get("silent_share")):
        lines.append(
            f"In {silent:.1%} of the spiking test no prediction cell fired, and an even guess was scored."
        )
    lines.append(f"A lookup table of (observation, action) has accuracy {summary['lookup_accuracy']:.3f}.")
    if summary.get("ceiling") is not None:
        lines.append(f"The ceiling, an exact filter that knows the world, has {summary['ceiling']:.3f}.")
    if agreement := summary["agreement"]:
        lines += _agreement(agreement)
    return "\n".join(lines)
