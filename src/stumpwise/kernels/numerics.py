"""exp, log and hashing in plain arithmetic.

Unlike the C library's, these vectorise, and give the same bits on every machine.
"""

import numpy as np

from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import bits_to_float, float_to_bits

_LN2 = 0.6931471805599453
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves the nearest integer in a float's low bits.
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inline
def exp(x: float) -> float:
    """e**x to about one part in 1e16, with x held within [-700, 700]."""
    x = min(max(x, -700.0), 700.0)
    rounded = x * (1 / _LN2) + _ROUNDER
    power = rounded - _ROUNDER
    r = x - power * _LN2_HIGH - power * _LN2_LOW
    r2 = r * r
    # The (6, 6) Pade approximant: e**r = (even + odd) / (even - odd).
    even = 665280.0 + r2 * (75600.0 + r2 * (840.0 + r2))
    odd = r * (332640.0 + r2 * (10080.0 + r2 * 42.0))
    two_to_power: float = bits_to_float((float_to_bits(rounded) + 1023) << 52)
    return (1.0 + 2.0 * odd / (even - odd)) * two_to_power


@inline
def log(x: float) -> float:
    """ln x for x > 0, to about one part in 1e16; finite at 0, so that 0 * log(0) is 0."""
    bits = float_to_bits(x)
    power: int = (bits - _SQRT_HALF_BITS) >> 52
    mantissa: float = bits_to_float(bits - (power << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    series = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19))))
    series = 1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * series)))
    return power * _LN2 + 2.0 * (s + s * z * series)


@inline
def mix(key: int, salt: int) -> int:
    """A non-negative 63-bit hash of two integers, by the SplitMix64 finaliser."""
    z = np.uint64(key) + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]
