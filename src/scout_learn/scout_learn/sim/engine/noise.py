"""Random numbers that are a function of seed and step, so that no episode disturbs another's."""

import numpy as np

from scout_learn.kernels import inner

f32, u32 = np.float32, np.uint32


@inner
def scramble(key: int | np.uint32) -> np.uint32:
    """A 32-bit integer hash."""
    value = u32(key)
    value = u32(u32(value ^ (value >> u32(16))) * u32(0x7FEB352D))
    value = u32(u32(value ^ (value >> u32(15))) * u32(0x846CA68B))
    return u32(value ^ (value >> u32(16)))


@inner
def gaussian(bits: np.uint32) -> np.float32:
    """The sum of four random bytes is close to normal; this has mean 0 and deviation 1."""
    pairs = u32((bits & u32(0x00FF00FF)) + ((bits >> u32(8)) & u32(0x00FF00FF)))
    return (f32(np.int32((pairs & u32(0xFFFF)) + (pairs >> u32(16)))) - f32(510)) * f32(1 / 147.8)
