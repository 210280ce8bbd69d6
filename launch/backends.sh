#!/usr/bin/env bash
# One process, lockstep workers or independent runners? Runs go one at a time, for clean timings.
# Further overrides are passed on, for example: env=gym env.id=my_env.py:MyEnv
set -euo pipefail
exec rlexp sweep experiment=backends "$@"
