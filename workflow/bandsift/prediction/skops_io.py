"""`skops.io`, imported without torch."""

import sys

__all__ = ["skops"]

# skops imports every package of scikit-learn, and this one would spend seconds on importing torch.
# It holds no estimators, so skops loses nothing if it is missing for the moment.
TORCH_ADAPTER = "sklearn.externals.array_api_compat.torch"
sys.modules.setdefault(TORCH_ADAPTER, None)  # type: ignore[arg-type]
try:
    import skops.io
finally:
    if sys.modules[TORCH_ADAPTER] is None:
        del sys.modules[TORCH_ADAPTER]
