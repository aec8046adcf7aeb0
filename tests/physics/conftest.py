import numpy as np
import pytest
from scipy.ndimage import gaussian_filter


@pytest.fixture(scope="session")
def blobs():
    def make(shape, share=0.7, width=1.5, seed=0):
        noise = np.random.default_rng(seed).standard_normal(shape)
        field = gaussian_filter(noise, width, mode="wrap")
        return (field < np.quantile(field, share)).astype(np.uint8)

    return make
