"""YAHPO Gym's surrogate of LCBench as a problem, computed from its ONNX model."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace, Float, Integer

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.extras import import_extra
from overtune_runner.core.types import Config
from overtune_runner.space.plugins import Benchmark
from overtune_runner.study.yahpo import INSTANCE

# The model's numeric inputs and its outputs, in its own order.
INPUTS = (
    "epoch", "batch_size", "learning_rate", "momentum", "weight_decay", "num_layers", "max_units", "max_dropout"
)  # fmt: skip
OUTPUTS = (
    "time", "val_accuracy", "val_cross_entropy", "val_balanced_accuracy", "test_cross_entropy", "test_balanced_accuracy"
)  # fmt: skip


def lcbench(instance: str, metric: str, model: bytes, encoding: bytes, config_space: bytes) -> Benchmark:
    """Return one task. A fidelity is the share of the 52 epochs, and the seed has no effect."""
    ranges = {entry["name"]: entry for entry in json.loads(config_space)["hyperparameters"]}
    space, epochs = ConfigurationSpace(), ranges["epoch"]["upper"]
    for entry in map(ranges.__getitem__, INPUTS[1:]):
        kind: Any = Integer if entry["type"] == "uniform_int" else Float
        space.add(kind(entry["name"], (entry["lower"], entry["upper"]), default=entry["default"], log=entry["log"]))
    session, task = _session(model), np.array([[json.loads(encoding)[INSTANCE][instance]]], np.int32)

    def evaluate(config: Config, fidelity: float, seed: int) -> tuple[float, float]:
        values = config | {"epoch": max(1, round(fidelity * epochs))}
        numbers = np.array([[values[name] for name in INPUTS]], np.float32)
        found = dict(zip(OUTPUTS, session.run(None, {"x_cat": task, "x_cont": numbers})[0][0].tolist(), strict=True))
        if metric == "log_loss":
            return found["val_cross_entropy"], found["test_cross_entropy"]
        return 1 - found["val_balanced_accuracy"], 1 - found["test_balanced_accuracy"]

    return Benchmark(space, evaluate)


@lru_cache(maxsize=1)
def _session(model: bytes) -> Any:
    runtime = import_extra("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception:  # The runtime's errors share no base class.
        raise OvertuneError("its model.onnx is not a whole ONNX model. Download it again.") from None
