"""Lesions. A silent cell sends nothing: no move is bound, no evidence given, no phase read."""

from typing import NamedTuple

from rate_reference.features import Array


class Spared(NamedTuple):
    """True for each cell or link that is left. `None` stands for all."""

    states: Array | None = None
    oscillators: Array | None = None
    actions: Array | None = None
    observations: Array | None = None
    links: Array | None = None

    def action(self, action: int) -> int:
        """The action as its cell reports it, or -1."""
        return action if self.actions is None or action < 0 or self.actions[action] else -1

    def observation(self, seen: int) -> int:
        """The observation as its cell reports it, or -1."""
        return seen if self.observations is None or seen < 0 or self.observations[seen] else -1

    def shifts(self, psi: Array) -> Array:
        """The phases that the action cells add."""
        return psi if self.actions is None else psi * self.actions[:, None]

    def sounding(self, bound: Array) -> Array:
        """The oscillators' state, as far as their spikes carry it."""
        return bound if self.oscillators is None else bound * self.oscillators

    @property
    def oscillator_share(self) -> float:
        return 1.0 if self.oscillators is None else float(self.oscillators.mean())

    def cut(self, links: Array) -> None:
        if self.links is not None:
            links *= self.links
