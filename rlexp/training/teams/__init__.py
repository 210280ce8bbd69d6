"""Topologies: how many learners there are, and what they share."""
