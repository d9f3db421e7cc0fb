"""Find the few hyperspectral bands that matter, and score them honestly."""
