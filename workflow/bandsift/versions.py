"""The releases that a result was computed with."""

from importlib.metadata import version

from bandsift import __version__

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "skops", "snakemake")


def library_versions() -> dict[str, str]:
    return {"bandsift": __version__, **{name: version(name) for name in LIBRARIES}}
