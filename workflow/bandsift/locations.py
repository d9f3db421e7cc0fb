"""Where the Snakefile and its companions live."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout keeps them at its root.
PIPELINE = PACKAGE / "_pipeline" if (PACKAGE / "_pipeline").is_dir() else PACKAGE.parents[1]
RESOURCES = PIPELINE / "resources"
INDIAN_PINES = RESOURCES / "indian_pines.nc"
