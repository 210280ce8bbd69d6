#!/usr/bin/env bash
# One DPPO run across nodes, with one worker for each task. `rlexp` must be on the PATH.
#   sbatch --nodes=4 --ntasks-per-node=2 launch/dppo_nodes.sbatch env=pendulum num_envs=16
#SBATCH --job-name=dppo
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=60
#SBATCH --signal=B:USR2@90
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# Near the time limit, requeue. SLURM then sends SIGTERM, on which the run saves, and the same
# command goes on from there when the job starts again.
trap 'scontrol requeue "$SLURM_JOB_ID"; wait' USR2

srun --kill-on-bad-exit rlexp train algo=dppo "output_dir=outputs/dppo-$SLURM_JOB_ID" "$@" &
wait $!
