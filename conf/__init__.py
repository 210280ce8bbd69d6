"""Hydra's config groups, installed as rlexp.conf."""
