"""What `overtune analyze` computes from stored runs: selection rules, estimators and explanations."""
