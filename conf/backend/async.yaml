# Env copies in worker processes, stepping in lockstep under one policy.
name: async
