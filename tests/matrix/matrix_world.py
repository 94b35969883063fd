"""An environment whose observations are noisy vectors, in a module that a sweep's workers can import."""

import gymnasium
import numpy as np

import pocml_snn as pocml
from pocml_snn.environments import WorldEnv

GRID, REWARD = pocml.grid(3), 0.75


def sensed(places, random):
    return np.eye(9)[places] + random.normal(0, 0.03, (*np.shape(places), 9))


class Blurred(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(gymnasium.wrappers.TransformReward(WorldEnv(GRID, 8, 0), lambda paid: REWARD * paid))
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (9,), np.float64)

    def observation(self, place):
        return sensed(place, self.np_random)


gymnasium.register("Blurred-v0", Blurred, max_episode_steps=20)
