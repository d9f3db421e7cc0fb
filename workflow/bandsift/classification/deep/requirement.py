"""Whether torch is there. Nothing heavy is imported, so a study can ask before any job starts."""

from importlib.util import find_spec

from bandsift.errors import InputError


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(
            "The neural networks need PyTorch, which is not installed. "
            'Install it with: pip install "torch==2.13.0"'
        )
