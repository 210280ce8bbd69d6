#!/usr/bin/env bash
# Submits a sweep to SLURM from a login node, and returns. The runs are short, so ten share a job.
# Further overrides are passed on, for example: launcher=my_site.yaml launcher.partition=cpu
set -euo pipefail
exec rlexp sweep experiment=envs_against_batch_size \
  launcher=slurm launcher.runs_per_job=10 launcher.timeout_min=30 "$@"
