"""The reference engine, on autograd."""
