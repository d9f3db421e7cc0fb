import pytest

from tests.prediction.models import fit_model


@pytest.fixture(scope="session")
def model():
    """An SVM on ten of the forty bands."""
    return fit_model()
