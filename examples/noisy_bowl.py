"""A whole problem, as a benchmark would plug in. In a study: `datasets: [{problem: noisy_bowl.py:bowl}]`."""

from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

import overtune


def bowl(noise: float = 0.02) -> overtune.Benchmark:
    """Its arguments are the dataset's `options` in the study."""

    def evaluate(config: dict[str, Any], fidelity: float, seed: int) -> tuple[float, float]:
        test_loss = (config["x"] - 0.3) ** 2 + (config["y"] - 0.7) ** 2 + 0.1 / fidelity**0.5
        # A validation set's luck is fixed within a run, and alike for like configurations.
        phase = np.random.default_rng(seed).uniform(0, 2 * np.pi, 2)
        luck = np.sin(40 * config["x"] + phase[0]) + np.sin(40 * config["y"] + phase[1])
        return test_loss + noise * luck, test_loss

    return overtune.Benchmark(ConfigurationSpace({"x": (0.0, 1.0), "y": (0.0, 1.0)}), evaluate, worst_loss=1.5)
