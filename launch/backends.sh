#!/usr/bin/env bash
# One process, lockstep workers or independent runners? Runs go one at a time, for clean timings.
# Further overrides are passed on, for example: env=gym env.id=my_env.py:MyEnv
set -euo pipefail
exec rlexp sweep algo=ppo env=acrobot env.compiled=false total_steps=102400 \
  backend=sync,async,runners 'seed=range(5)' launcher.parallel=1 "$@"
