"""MLPs on a CPU, compiled with Numba. Never imports torch."""
