"""CPU time to explain made-up trials from the whole built-in space."""

import argparse
import json
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.spaces import build_space
from overtune_runner.analysis.explanations.trials import explain
from overtune_runner.core.ids import derive_seed
from overtune_runner.optimizers.base import Proposal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="*", default=[2500, 25_000, 100_000])
    for count in parser.parse_args().trials:
        space, random = build_space("binary"), np.random.default_rng(0)
        space.seed(0)
        configs = [Proposal.of(drawn).config for drawn in space.sample_configuration(count)]
        true = [sum(derive_seed(c[step]) % 7 for step in ("learner", "scaler", "reducer")) / 50 for c in configs]
        losses, texts = np.array(true)[:, None] + random.normal(0, 0.02, (count, 2)), list(map(json.dumps, configs))
        with threadpool_limits(1):
            started = time.process_time()
            explain(space, "binary", texts, losses, np.arange(count) // 250, 0.5)
        print(f"{count:,} trials: {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    main()
