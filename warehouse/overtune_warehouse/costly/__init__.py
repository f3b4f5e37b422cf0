"""What `overtune analyze` computes for each run, because it is too costly for a build."""
