# Runs on this machine, as many at once as there are cores for.
name: local
