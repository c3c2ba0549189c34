"""Thresholds that are short to print, and send a value and its float32 copy the same way.

The float32 nearest to 0.2 lies above 0.2, so it would fail ``x <= 0.2``. A threshold is
therefore stored *widened*: as the highest float64 that rounds to the same float32. Widened
numbers end in a run of bits that no short decimal has, by which `printed` knows them.
"""

import numpy as np

from clearwood.runtime.arrays import at
from clearwood.runtime.compiling import kernel

# Each of these is exact in float64, so rounding with one is exact too.
POWERS_OF_TEN = 10.0 ** np.arange(23)
LOWEST_DECADE = -307
DECADES = np.array([float(f"1e{exponent}") for exponent in range(LOWEST_DECADE, 310)])
LOG10_OF_2 = 78_913  # in units of 2**-18
FLOAT32_DIGITS = 7
# The relative error of a few operations, which make 0.30000000000000004 of 3 * 0.1.
ROUNDING_ERROR = 1e-15
# A float64 has 29 bits more than a float32. This many ULPs are just under half a float32 ULP.
NEARLY_HALF_ULP = (1 << 28) - 1
# Well inside float32's normal range.
FLOAT32_RANGE = (1e-30, 1e30)


@kernel
def decimal_exponent(number: float) -> int:
    """Give floor(log10(abs(number))) from the binary exponent, several times as quickly."""
    size = np.float64(abs(number))
    estimate = ((size.view(np.int64) >> 52) - 1023) * LOG10_OF_2 >> 18
    return estimate + (size >= DECADES[at(estimate + 1 - LOWEST_DECADE)])


@kernel
def rounded(number: float, places: int) -> float:
    """Round to some decimal places, where floats can do that."""
    if abs(places) >= len(POWERS_OF_TEN):
        return number
    scale = POWERS_OF_TEN[abs(places)]
    return np.rint(number * scale) / scale if places >= 0 else np.rint(number / scale) * scale


@kernel
def is_float32(number: float) -> bool:
    return np.float64(np.float32(number)) == number


@kernel
def survives_float32(number: float) -> bool:
    """Tell whether a float32 keeps the number's bits, or else all its decimal digits."""
    if is_float32(number):
        return True
    short = rounded(number, FLOAT32_DIGITS - 1 - decimal_exponent(number))
    return abs(short - number) <= ROUNDING_ERROR * abs(number)


@kernel
def is_in_range(number: float) -> bool:
    return FLOAT32_RANGE[0] < abs(number) < FLOAT32_RANGE[1]


@kernel
def widened(threshold: float) -> float:
    bits = np.float64(np.float32(threshold)).view(np.int64)
    steps = NEARLY_HALF_ULP if threshold > 0 else -NEARLY_HALF_ULP
    return np.int64(bits + steps).view(np.float64)


@kernel
def allowing_for_float32(threshold: float, low: float, high: float) -> float:
    """Widen a threshold, unless the values on either side are finer than a float32 is.

    Integers stay exact, as far as float32 holds them or they have more digits than it.
    """
    if not is_in_range(threshold):
        return threshold
    are_integers, wide = low == np.floor(low) and high == np.floor(high), widened(threshold)
    if are_integers and is_float32(threshold):
        return threshold
    if wide < high and not are_integers and survives_float32(threshold):
        return wide
    if not (survives_float32(low) and survives_float32(high)):
        return threshold
    if wide < high:
        return wide
    # A random threshold may be the float32 of the value above it.
    return widened(low) if is_in_range(low) and widened(low) < high else low


@kernel
def threshold_between(low: float, high: float, fraction: float, is_time: bool) -> float:
    """Pick a number from `low` up to but not `high` that prints short.

    It lies `fraction` of the way, rounded two places past the first digit of
    ``high - low``. Times are not decimal, and the plain midpoint of two dates is noon or midnight.
    """
    exact = (1 - fraction) * low + fraction * high
    if not low <= exact < high:
        return low
    if is_time:
        return exact
    short = rounded(exact, 2 - decimal_exponent(high - low)) + 0.0
    return allowing_for_float32(short if low <= short < high else exact, low, high)


def printed(threshold: float) -> float:
    """Give the short number that a threshold was widened from, or else the threshold."""
    is_widened = is_in_range(threshold) and widened(threshold) == threshold
    return float(str(np.float32(threshold))) if is_widened else threshold
