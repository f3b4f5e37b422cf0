"""The search loop, and the rules that stop it."""
