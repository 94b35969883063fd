"""The circuit that replays. One gamma slot is one row: a stretch of the walk runs forward, and then in reverse.

Input cells fire at the end of a slot, and so cue the next. As a slot begins, the terminals that the action has
opened pass on the last slot's spikes, and the link cells then fire the result as latencies.

A rule that acts at spikes learns on the way forward, and any other in reverse. Its changes wait in each synapse's
tag, which it reads as part of the count, until the replay ends.
"""

from typing import Any

from brian2 import Clock, Network, SpikeMonitor, Synapses, second

from pocml_snn._support import timing
from pocml_snn.circuit import latency_cells
from pocml_snn.circuit.input_cells import input_cells
from pocml_snn.circuit.rhythm import Rhythm, link
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.learners.links import damage
from pocml_snn.learners.links import replay_equations as eqs
from pocml_snn.learners.links.terminals import in_order, terminals
from pocml_snn.learners.paper.network import voltage_monitors
from pocml_snn.simulator.internals import connect_all, sum_on_clock

SIGNALS = ("reward", "plateau", "third_factor")
# What a rule hears if it runs in the slot before its own row's.
AHEAD = {name: f"heard_next_{name}" for name in SIGNALS}


def _tagging(fitted: FittedRule, part: str, rate: str, **names: str) -> str:
    code = fitted.update("pending", part, rate=f"(learning_rate*{rate})", count="pending", **names)
    kept = "tag += clip(pending, 0, inf) - before" * fitted.changes_weight(part)
    return code and statements("pending = count + tag", code, kept)


class _Circuit:
    def __init__(
        self, layout: Any, cells: int, actions: int, observations: int, constants: Any, rules: dict[str, Any]
    ) -> None:
        self.link_rule, self.memory_rule = rules["link"], rules["memory"]
        self.rhythm = rhythm = Rhythm(layout, timing.SLOT_SECONDS)
        rhythm.namespace.update(constants)
        rhythm.broadcast |= {
            name: (rhythm.row, name) for signal in SIGNALS for name in (signal, f"next_{signal}")
        }
        self.replay_clock = Clock(timing.REPLAY_SECONDS * second, name="replay_clock")
        self.parts = list(rhythm.parts)
        self.moves = self._inputs(actions, "action", "stuck : 1")
        # The memory's update runs at the synapses of what was seen, or of every observation cell.
        self.observed = "was_active" if self.memory_rule["timed"] else "active"
        teaching = "onward" if self.memory_rule["timed"] else "counting"
        teaching += f"*{self.observed}" * ("observed" in self.memory_rule["factors"])
        events = {"settle": "last_step == 1 and settling > 0", "teach": f"last_step == 1 and {teaching} > 0"}
        cues = ("settling", "onward", "counting")
        self.seen = self._inputs(observations, "observation", "was_active : 1", *cues, events=events)
        self.seen.set_event_schedule("teach", when="end")
        self.times = self._inputs(timing.REPLAY_ROWS, "time")
        self._link_cells(cells)
        self._recruiting()
        self._links()
        self._memory()
        self._bumps()

    def _inputs(self, count: int, cue: str, extra: str = "", *cues: str, **options: Any) -> Any:
        linked = "".join(f"\n{name} : 1 (linked)" for name in ("storing", *cues))
        cells = input_cells(self.rhythm, count, cue, None, extra + linked, **options)
        link(cells, self.rhythm.row, "storing", *cues)
        self.parts.append(cells)
        return cells

    def _synapses(self, source: Any, target: Any, name: str, model: str = "", **options: Any) -> Any:
        wiring = options.pop("wiring", {})
        self.parts.append(
            made := Synapses(source, target, model, name=name, **self.rhythm.options, **options)
        )
        made.connect(**wiring) if wiring else connect_all(made)
        return made

    def _plastic(
        self, source: Any, name: str, fitted: FittedRule, model: str, **pathways: dict[str, str]
    ) -> Any:
        """Return synapses onto the link cells. Each pathway but "pre" runs at the event of its own name."""
        given = {side: {n: code for n, code in named.items() if code} for side, named in pathways.items()}
        model = statements(
            "count : 1\ntag : 1\nlearning_rate : 1 (shared, constant)", model, fitted.equations
        )
        events = {event: event for named in given.values() for event in named if event != "pre"}
        made = self._synapses(source, self.cells, name, model, **given, on_event=events)
        fitted.listen(made, self.rhythm)
        return made

    def _events_for_rules(self) -> dict[str, str]:
        """Each event is a pass over the cells in every time step, so there are none that no rule needs."""
        events, rule = {}, self.link_rule
        if rule["on_post"] or self.memory_rule["on_post"]:
            events["forward_spike"] = f"onward > 0 and {latency_cells.THRESHOLD}"
        if rule["timed"] and rule["update"]:
            rewarded = " and reward != 0" * ("reward" in rule["factors"])
            events["learn"] = f"last_step == 1 and onward*linking > 0{rewarded}"
        return events

    def _link_cells(self, count: int) -> None:
        rhythm = self.rhythm
        linked = "".join(f"{name} : 1 (linked)\n" for name in (*eqs.FROM_POOL, *eqs.FROM_TAPE))
        linked += "teacher : integer (linked)\noffset : integer (linked)\nnoise_offset : integer (linked)\n"
        linked += "last_step : integer (linked)\nreward : 1 (linked)\n"
        linked += "alive : boolean (constant)\nstep : second (shared, constant)"
        self.cells = cells = rhythm.cells(
            count,
            latency_cells.LATENCY_CELL + eqs.LINK_CELL + linked,
            "link_cells",
            threshold=latency_cells.THRESHOLD,
            reset=eqs.SPIKE,
            events=self._events_for_rules(),
            method="exact",
        )
        link(cells, rhythm.pacemaker, "last_step")
        if "forward_spike" in cells.events:
            cells.set_event_schedule("forward_spike", when="thresholds")
        # The pool's own spike ends each slot, and normalises the cells' traces.
        signals: dict[str, Any] = {
            "threshold": "last_step == 1",
            "reset": "",
            "events": {"call": "calling > 0 and latency*gamma < dt"},
        }
        self.pool = pool = rhythm.cells(1, latency_cells.POOL + eqs.POOL, "link_pool", **signals)
        link(pool, rhythm.pacemaker, "last_step", "latency")
        normalising = self._synapses(
            pool, cells, "normalising", on_pre="share_post = trace_post/(mass_pre + tiny)"
        )
        in_order(5, normalising.pre, when="end")
        spike = "mass_post += efficacy_pre*(1 - chosen_pre)"
        self.parts += [
            cells,
            pool,
            latency_cells.inhibit(rhythm, cells, pool, eqs.EXCITE, after=eqs.RELEASE, on_spike=spike),
        ]
        link(cells, pool, *eqs.FROM_POOL)
        link(cells, rhythm.row, *eqs.FROM_TAPE, "teacher", "offset", "noise_offset", "reward")
        link(pool, rhythm.row, "reach")
        sums = "all_use_post = use_pre : 1 (summed)\nall_squares_post = use_pre**2 : 1 (summed)"
        sum_on_clock(self._synapses(cells, pool, "census", sums), self.replay_clock, "start", -30)
        in_order(
            -29,
            pool.run_regularly(
                "typical = all_squares/(all_use + tiny); plateau = -1", clock=self.replay_clock
            ),
            cells.run_regularly(eqs.BEGIN_REPLAY, clock=self.replay_clock, name="link_cells_begin_replay"),
            cells.run_regularly(eqs.BEGIN_SLOT, clock=rhythm.gamma, name="link_cells_begin_slot"),
            pool.run_regularly(
                f"mass = 0; beginning = 0; {eqs.COUNT_DOWN}", clock=rhythm.gamma, name="link_pool_begin_slot"
            ),
        )

    def _links(self) -> None:
        cells, cues = self.cells, ("onward", "linking", "keep", "untried", "settling")
        rule = self.link_rule
        everywhere = " + linking" * (rule["every_cycle"] and not rule["timed"])
        events = {
            "send": "held > 0 and onward > 0",
            "listen": f"held{everywhere} > 0 and onward == 0",
            "chain": "offered > 0",
            "settle": "settling > 0",
            "damage": "settling*damaged > 0",
        }
        extra = eqs.TERMINAL + "".join(f"{name} : 1 (linked)\n" for name in cues)
        shared = ["outgoing", "gift", "renewed"]
        ends, opening = terminals(self.rhythm, cells, len(cells), self.moves, extra, shared, events=events)
        link(ends, self.rhythm.row, *cues)
        self.parts += [ends, opening]
        links = self._plastic_links(ends)
        own: dict[str, Any] = {"on_event": "listen", "wiring": {"j": f"i % {len(cells)}"}}
        returning = self._synapses(
            ends, cells, "returning", on_pre="backward_drive_post += returned_pre", **own
        )
        ends.run_regularly(eqs.HOLD.format(cells=len(cells)), order=-20, name="terminals_hold")
        ends.set_event_schedule("send", when="start", order=-19)
        ends.set_event_schedule("listen", when="start", order=-19)
        in_order(-18, links.send, links.listen, returning.pre)
        ends.set_event_schedule("chain", when="end", order=0)
        ends.set_event_schedule("settle", when="end", order=0)
        ends.set_event_schedule("damage", when="end", order=0)
        ends.run_regularly(eqs.CLOSE, when="end", order=-1, name="terminals_close")
        in_order(2, links.chain, links.settle, links.damage, when="end")

    def _plastic_links(self, ends: Any) -> Any:
        rule, on_pre = self.link_rule, dict(eqs.LINK_PATHWAYS)
        names = {"belief": "carried_pre", "posterior": "share_post", "third_factor": "heard_third_factor"}
        fitted = FittedRule(rule, names, stream=4)
        on_pre["send"] += "\n" + _tagging(fitted, "on_pre", "1", efficacy="carried_pre", surprise="0.0")
        on_post = {
            "forward_spike": _tagging(fitted, "on_post", "linking_post", efficacy=EFFICACY.format("post"))
        }
        if rule["timed"]:
            where = "1" if rule["every_cycle"] else "int(carried_pre > 0)"
            on_post["learn"] = _tagging(fitted, "update", where, flow="(carried_pre*share_post)")
        else:
            on_pre["listen"] += "\n" + _tagging(fitted, "update", "linking_pre", flow="flow", **AHEAD)
        model = f"changed : boolean\n{damage.VARIABLES}"
        links = self._plastic(ends, "links", fitted, model, on_pre=on_pre, on_post=on_post)
        if on_post.get("learn"):
            in_order(6, links.learn, when="end")
        return links

    def _plastic_memory(self) -> Any:
        rule = self.memory_rule
        names = {
            "prior": "forward_drive_post" if rule["timed"] else "expected_post",
            "posterior": "share_post",
            "observed": f"{self.observed}_pre",
            "visits": "use_post",
            "even": "(1.0/N_pre)",
            "third_factor": "heard_third_factor",
        }
        fitted = FittedRule(rule, names, stream=3)
        cued = _tagging(fitted, "on_pre", "storing_pre", efficacy="1.0", surprise="0.0", **AHEAD)
        on_pre = {
            "pre": eqs.MEMORY + cued,
            "settle": eqs.SETTLE_MEMORY,
            "teach": _tagging(fitted, "update", "1" if rule["every_cycle"] else "int(share_post > 0)"),
        }
        on_post = {"forward_spike": _tagging(fitted, "on_post", "1", efficacy=EFFICACY.format("post"))}
        memory = self._plastic(self.seen, "memory", fitted, "", on_pre=on_pre, on_post=on_post)
        if on_pre["teach"]:
            in_order(6, memory.teach, when="end")
        return memory

    def _memory(self) -> None:
        rhythm, cells, memory = self.rhythm, self.cells, self._plastic_memory()
        fading = "use *= 1 - settling; youth *= 1 - settling*(1 - keep); likelihood = 1"
        cells.run_regularly(fading, clock=rhythm.gamma, when="end", order=5, name="link_cells_fade")
        recall = self._synapses(self.times, cells, "recall", "kept : 1\nkept_drive : 1", on_pre=eqs.RECALL)
        in_order(7, memory.settle, memory.pre, recall.pre, when="end")

    def _recruiting(self) -> None:
        rhythm, cells, pool = self.rhythm, self.cells, self.pool
        equations = eqs.LEAKY + "ready : boolean\nchance : 1 (linked)\nurge : 1 (linked)\nonward : 1 (linked)"
        equations += "\nrecalled : 1\nsurprise : 1"  # the chance on the way forward; and what rules hear
        firing = {"threshold": "v > v_peak and ready", "reset": "ready = False", "method": "exact"}
        self.parts.append(surprise := rhythm.cells(1, equations, "surprise_cell", **firing))
        link(surprise, pool, "chance")
        link(surprise, rhythm.row, "urge", "onward")
        hearing = "surprise = 1 - onward*chance - (1 - onward)*recalled"
        surprise.run_regularly(hearing, clock=rhythm.gamma, order=3, name="surprise_cell_broadcast")
        rhythm.broadcast["surprise"] = (surprise, "surprise")
        surprise.run_regularly("ready = True", clock=self.replay_clock, name="surprise_cell_recover")
        chances = self._synapses(
            cells, pool, "chances", "chance_post = forward_drive_pre*likelihood_pre : 1 (summed)"
        )
        sum_on_clock(chances, rhythm.gamma, "start", 2)
        self._synapses(self.times, surprise, "surprises", "kept : 1", on_pre=eqs.SURPRISE)
        self._synapses(surprise, pool, "urging", on_pre="plateau_post = reach_post + 1; beginning_post = 1")
        least = "least_post = clip(least_post, -inf, use_pre + youth_pre + i*1e-12 + 1e30*int(not alive_pre))"
        competing = self._synapses(cells, pool, "competing", on_post=least, on_event={"post": "call"})
        pool.set_event_schedule("call", when="start", order=-10)
        in_order(-9, competing.post)

    def _bumps(self) -> None:
        rhythm, firing = self.rhythm, {"threshold": "v > v_peak", "reset": "v = 0*mV", "method": "exact"}
        self.parts.append(bump := rhythm.cells(1, eqs.LEAKY, "bump_cell", **firing))
        self.seen.run_regularly(
            "was_active = 1*active", clock=rhythm.gamma, order=-1, name="observation_cells_age"
        )
        self.moves.run_regularly("stuck = 0", clock=rhythm.gamma, name="action_cells_free")
        walls = self._synapses(self.seen, self.moves, "walls", "returns : 1\nchanges : 1", on_post=eqs.BUMP)
        bumping = self._synapses(self.moves, bump, "bumping", on_pre="v_post += 2*v_peak*stuck_pre")
        in_order(10, walls.post, bumping.pre, when="end")


def build(layout: Any, solver: str, **shape: Any) -> Any:
    """Every membrane here is integrated under both solvers, which differ only in the oscillators."""
    parts = {part.name: part for part in _Circuit(layout, **shape).parts}
    names = ("link_cells", "time_cells", "surprise_cell", "bump_cell")
    monitors = [SpikeMonitor(parts[name], name=f"{name}_spikes") for name in names]
    return Network(*parts.values(), *monitors, *voltage_monitors(parts, names, solver), name="network")
