"""The fast path: the plain pipeline's predictions without its repeated work. `replay` is the oracle."""
