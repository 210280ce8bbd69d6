"""One run: its loop, evaluation, checkpoints and signals."""
