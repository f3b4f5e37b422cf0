"""Explains searches through surrogates of their trials. docs/explanations.md has the method."""
