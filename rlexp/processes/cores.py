"""How many cores there are to use, and how each process is kept to one of them."""

import os

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


def available_cores() -> int:
    """Within CPU affinity, and within SLURM's allocation where the cluster does not pin tasks."""
    cores = len(os.sched_getaffinity(0))
    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cores, int(allotted or cores))
