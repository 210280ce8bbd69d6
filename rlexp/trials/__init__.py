"""Short trials of a config that leave no record."""
