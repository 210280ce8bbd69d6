"""Turning a policy and envs into rollouts."""
