import numpy as np
import pytest

from clearwood.model.serialization.packing import TRIAL_SIZE, narrowed


@pytest.mark.parametrize(
    ("last", "dtype"),
    [
        (255.0, np.uint8),
        (-1.0, np.int8),
        (256.0, np.uint16),
        (-200.0, np.int16),
        (2.0**24 + 1, np.int32),
        (-0.0, np.float32),
        (np.inf, np.float32),
        (0.1, np.float64),
        (1e300, np.float64),
        (2**40 + 1, np.int64),
    ],
)
def test_an_array_takes_the_narrowest_type_that_loses_no_bit(last, dtype):
    array = np.array([1] * TRIAL_SIZE + [last])
    assert narrowed(array).dtype == dtype
    assert narrowed(array).astype(array.dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("last", [2**20, 2**30, -1])
def test_integers_stay_integers(last):
    for array in (np.array([last], np.int32), np.array([last, 2**40])):
        assert narrowed(array).dtype.kind in "iu"
        assert narrowed(array).tolist() == array.tolist()
