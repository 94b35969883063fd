"""Action and observation cells: leaky integrators, of which the walk makes one fire per cycle."""

from typing import Any

from pocml_snn.circuit.rhythm import Rhythm, link
from pocml_snn.simulator.internals import idle_unless

INPUT_CELL = """
dv/dt = -v/(5*ms) + pulse/dt : volt
pulse = 2*v_peak*int(i == {cue}{or_driven}){in_slot}*last_step : volt   # from the senses or the muscles
active : 1                    # 1 once the cell has fired in this cycle
alive : boolean (constant)
{cue} : integer (linked)
slot : integer (linked)
last_step : integer (linked)
"""
TAUGHT = "active > 0 and slot == PRIOR and last_step == 1"


def input_cells(
    rhythm: Rhythm,
    count: int,
    cue: str,
    slot: str | None,
    extra: str = "",
    clock_of_rest: Any = None,
    driven: bool = False,
    **options: Any,
) -> Any:
    """The cued cell fires at the end of `slot`; with `None`, or in replay, of every slot.

    If `driven`, so does a cell that another part's spike has reached.
    """
    rest = "; driven = 0" * driven
    extra += "\ndriven : 1" * driven
    cells = rhythm.cells(
        count,
        INPUT_CELL.format(
            cue=cue,
            or_driven=" or driven > 0" * driven,
            in_slot=f"*int(slot == {slot} or slot < 0)" if slot else "",
        )
        + extra,
        f"{cue}_cells",
        threshold="v > v_peak and alive",
        reset="v = 0*mV; active = 1" + rest,
        method="euler",
        **options,
    )
    link(cells, rhythm.row, cue)
    link(cells, rhythm.pacemaker, "slot", "last_step")
    cells.run_regularly(
        "v = 0*mV; active = 0" + rest, clock=clock_of_rest or rhythm.theta, name=f"{cue}_cells_rest"
    )
    idle_unless(cells, rhythm.pacemaker, "last_step == 1")
    return cells


def action_cells(rhythm: Rhythm, count: int, *, learn_every_cycle: bool = False) -> Any:
    """The cell of the move taken fires at the end of the belief slot, and so binds it (Eq 18)."""
    eligible = "" if learn_every_cycle else " and active > 0"
    cells = input_cells(
        rhythm,
        count,
        "action",
        "BELIEF",
        "psi_rate : 1 (linked)\nthird_factor : 1 (linked)",
        events={"learn": f"slot == POSTERIOR and last_step == 1 and psi_rate > 0{eligible}"},
    )
    link(cells, rhythm.row, "psi_rate", "third_factor")
    return cells


def observation_cells(rhythm: Rhythm, count: int, *, relaying: bool = False, driven: bool = False) -> Any:
    """The cell of what is seen fires just before the prior slot, and gives the likelihood (Eq 20).

    With `relaying`, that spike reaches the memory's rule too.
    """
    return input_cells(
        rhythm, count, "observation", "PHASE", driven=driven, events={"taught": TAUGHT} if relaying else {}
    )
