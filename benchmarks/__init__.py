"""Speed and memory, as ratios from one run. Start each with `python -m benchmarks.NAME`."""
