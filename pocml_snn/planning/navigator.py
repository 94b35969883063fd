"""Finding a goal from an unknown start: the engine's belief, and its wave of value.

Arrival is worth 1, and the discount is 0.97, or 1 − 4/states if that is more. A map that predicts under half of a
random walk is refused, and one under 80% gets a warning. An unsupervised map is first led to the goal.
"""

from collections.abc import Callable, Iterable
from contextlib import closing, nullcontext

import numpy as np

from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn._support.schema import as_number
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.episode import Episode
from pocml_snn.components.value import TIE_BREAK, Graph, Outlook
from pocml_snn.learners.acting.engine import Guided
from pocml_snn.learners.acting.rate import GuidedRate
from pocml_snn.learners.acting.spiking import GuidedSpiking
from pocml_snn.planning.matching import goal_states, require_fit
from pocml_snn.planning.route import Label, Route, Trial
from pocml_snn.worlds.walk import translate
from pocml_snn.worlds.world import World
from rate_reference.exact_filter import ExactFilter

STEPS_PER_STATE = 10  # the default length of a trial that fails
PAIRS_PER_QUERY = 512  # bounds the dense rows held at a time


def graph_of(offers: Array, next_states: Callable[[Array, Array], Array]) -> Graph:
    """p(s′ | s, a) for the moves in `offers[s, a]`, kept sparse. `next_states` gives a dense row per pair."""
    cell, action = np.nonzero(offers)
    parts = []
    for some in np.array_split(np.arange(len(cell)), len(cell) // PAIRS_PER_QUERY + 1):
        chances = next_states(cell[some], action[some])
        rows, targets = np.nonzero(chances)
        parts.append((some[rows], targets, chances[rows, targets]))
    links = map(np.concatenate, zip(*parts, strict=True))
    return Graph(np.zeros(len(offers), dtype=bool), cell, action, np.zeros(len(cell)), *links)


def planner_on(
    graph: Graph, actions: int, engine: str, backend: str = "auto", *, adaptation: float = 1.0
) -> Guided:
    """Arrival is worth 1. It is discounted so little that a way through every state still carries some of it."""
    outlook = Outlook(1 - min(0.03, 4 / len(graph.ends)), worst=0.0, repeat_cost=adaptation)
    return (
        GuidedSpiking(graph, actions, outlook, backend) if engine == "spiking" else GuidedRate(graph, outlook)
    )


def arrivals(graph: Graph, goals: Array) -> Array:
    """The chance that each state-action cell leads to a goal, which is its reward. No trial goes on from a goal."""
    return np.bincount(graph.source, graph.weight * goals[graph.target], len(graph.cell)) * ~goals[graph.cell]


class _ExactEpisode:
    """Tracks the belief as an `Episode` does, but knows the world itself."""

    def __init__(self, world: World) -> None:
        self._world, moves, shown = world, world.moves, world.observations
        self._filter = ExactFilter(
            moves, np.ones(len(moves)), shown, len(world.observation_labels), np.ones(len(shown))
        )

    def start(self, observation: str) -> Array:
        return self._filter.step(NONE, self._world.observation_labels.index(observation))[1]

    def step(self, action: str, observation: str) -> Array:
        world = self._world
        return self._filter.step(
            world.action_labels.index(action), world.observation_labels.index(observation)
        )[1]


class Navigator:
    """Takes an agent to goals in a world, without telling it where it starts.

    The agent's engine supplies the belief and p(s′ | s, a), spreads value from the goal, and chooses the move. A map
    that does not fit the world is refused. With `None` for the agent, the rate planner runs on an exact
    filter and the world's true moves, as a baseline. `adaptation` is the steps that each repeat of a move costs,
    which frees the agent from a loop.
    """

    def __init__(self, agent: Agent | None, world: World, *, seed: int = 0, adaptation: float = 1.0) -> None:
        self._world, self._seed = world, seed
        self._adaptation = as_number("adaptation", adaptation, 0, 1000)
        if agent is None:
            self._agent, self._actions = None, world.action_labels
            self._graph = graph_of(world.transitions != NONE, self._true_next_states)
        else:
            require_fit(agent, world, seed)
            # A copy, so that the model and the belief stay in step if the caller's agent goes on learning.
            self._agent = Agent(agent.map, agent.engine, backend=agent.backend)
            self._actions = agent.map.action_labels
            self._graph = graph_of(agent.map.moves > 0, agent.next_states)
        self._goals: dict[int, Array] = {}

    def _true_next_states(self, states: Array, actions: Array) -> Array:
        table = self._world.transitions
        return (table[states, actions, None] == np.arange(len(table))).astype(float)

    def _goal_states(self, goal: int) -> Array:
        if self._agent is None:
            return np.arange(len(self._world.state_labels)) == goal
        if goal not in self._goals:
            self._goals[goal] = goal_states(self._agent, self._world, goal, self._seed)
        return self._goals[goal]

    def route(self, start: Label, goal: Label, *, max_steps: int | None = None) -> Route:
        """Run one trial. It ends on arrival, or after `max_steps`: by default, ten for each of the world's states."""
        return self.routes([(start, goal)], max_steps=max_steps)[0]

    def routes(self, pairs: Iterable[tuple[Label, Label]], *, max_steps: int | None = None) -> list[Route]:
        """Return `route` for each (start, goal), from one running network. Nothing carries over between them."""
        limit = STEPS_PER_STATE * len(self._world.state_labels) if max_steps is None else max_steps
        limit = as_number("max_steps", limit, 1, 1e9, whole=True)
        trials = [Trial(self._world, start, goal) for start, goal in pairs]
        engine = (self._agent.engine, self._agent.backend) if self._agent else ("rate",)
        with (
            self._agent.episode() if self._agent else nullcontext(_ExactEpisode(self._world)) as tracker,
            closing(
                planner_on(self._graph, len(self._actions), *engine, adaptation=self._adaptation)
            ) as planner,
        ):
            return [self._run(trial, tracker, planner, limit) for trial in trials]

    def _run(self, trial: Trial, tracker: Episode | _ExactEpisode, planner: Guided, limit: int) -> Route:
        labels, goals, rng = (
            self._world.action_labels,
            self._goal_states(trial.goal),
            stream(self._seed, "wandering"),
        )
        planner.aim(goals, rewards := arrivals(self._graph, goals))
        beliefs = [tracker.start(trial.observation)]
        obstacle = "" if rewards.any() else "the map knows no way there"
        while not trial.arrived and not obstacle:
            offered = np.isin(np.arange(len(self._actions)), translate(trial.offered, labels, self._actions))
            if len(trial.actions) == limit:
                obstacle = "that is the limit"
            elif not offered.any():
                obstacle = "no move that it knows is on offer"
            else:
                noise = TIE_BREAK * rng.gumbel(size=len(offered))
                action = self._actions[planner.choose(beliefs[-1], offered, noise)]
                trial.move(labels.index(action))
                beliefs.append(tracker.step(action, trial.observation))
        return trial.route(obstacle, np.array(beliefs))
