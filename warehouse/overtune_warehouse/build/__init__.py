"""Builds the warehouse from a store."""
