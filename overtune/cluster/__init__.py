"""`overtune cluster`: studies on Kubernetes."""
