"""The optimizers. `study/optimizer_spec.py` lists them by name, each with its options."""
