"""Runs as SLURM jobs: submitting them, what they do on a node, and watching them."""
