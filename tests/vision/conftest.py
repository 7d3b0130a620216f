import numpy as np
import pytest

from examples import signs
from stumpwise.vision import train_cascade
from tests.vision.support import QUICK


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of 20 marked photos."""
    signs.write_photos(folder := tmp_path_factory.mktemp("photos"), 20)
    return folder


@pytest.fixture(scope="session")
def crops():
    random = np.random.default_rng(1)
    return np.array([np.asarray(signs.sign(12, random))[..., 0] for _ in range(80)])


@pytest.fixture(scope="session")
def grounds():
    random = np.random.default_rng(2)
    return [signs.photo(random, 0)[0] for _ in range(6)]


@pytest.fixture(scope="session")
def trained(photos):
    return train_cascade(photos, window=12, **QUICK | {"n_stages": 4})
