"""From overrides and presets to a checked, frozen Config."""
