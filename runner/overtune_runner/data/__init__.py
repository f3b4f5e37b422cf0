"""Datasets: where they come from and how the store keeps them."""
