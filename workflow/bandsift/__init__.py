"""Find the few hyperspectral bands that matter, and score them honestly."""

__version__ = "0.1.0"
