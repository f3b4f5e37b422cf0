"""Fits and scores trials."""
