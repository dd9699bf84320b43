"""How compiled kernels call each other, so that they give the same bits in every process."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import register_jitable

# For every function that a kernel calls: it becomes part of that kernel, and takes on its options.
# One with its own `njit` is optimised once alone and again in each caller, where fast maths rounds
# differently, and whichever copy a process meets first serves all. A process that compiles would then
# disagree with one that loads the cache.
inner: Callable[[Callable[..., Any]], Any] = register_jitable(forceinline=True)

# Fast maths that still respects NaN and infinity. Such a kernel must not use `**`: numba compiles that once
# in a process, with the options of whichever kernel comes first.
careful_kernel = njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz", "afn"}, error_model="numpy")
