"""Planning many runs and executing them."""
