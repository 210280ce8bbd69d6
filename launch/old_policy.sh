#!/usr/bin/env bash
# Which policy should be PPO's old one, and whether averaging gradients differs.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=averaging output_dir=outputs/averaging "$@"
rlexp sweep experiment=old_policy output_dir=outputs/old_policy "$@"  # Last, as runs may diverge.
