"""Find the few hyperspectral bands that matter, and score them honestly."""

from bandsift.environment import set_library_defaults

__version__ = "0.3.0"

set_library_defaults()
