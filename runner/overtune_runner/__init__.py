"""Runs searches and stores their traces."""
