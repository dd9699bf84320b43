"""Numbers as people write them."""

import numpy as np


def number(value: float, figures: int = 4) -> str:
    """To so many significant figures. Only a number that would need a dozen zeros gets an exponent."""
    rounded = float(f"{value:.{figures}g}") + 0.0  # the sum takes the sign off a zero
    if rounded and not 1e-12 <= abs(rounded) < 1e12:
        return f"{rounded:.{figures}g}"
    return np.format_float_positional(rounded, trim="-")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
