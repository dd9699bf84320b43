"""Some of a scan's hits, taken for legs."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.sensing.scan import BINS, Scan, round_from
from scout_learn.core.types import Array

_FROM_BEHIND = np.roll(np.arange(BINS), BINS // 2)  # so that nothing ahead is cut in two
_UNBROKEN = 0.15  # m between two hits on one thing
_LEG, _BODY = 0.16, 0.7  # m across each, at most
_INSET = 0.35  # share of a wide thing from its middle to each of its legs
_DEPTH = 0.04  # m from the hits on a leg to its middle
_OUTWARDS = np.array([[-1, 1], [-2, 2]])[..., None]  # bins from a thing's two ends
_TOUCHING = 0.3  # m


class Legs(NamedTuple):
    """All robots' legs, one robot's after another's, from right to left.

    A thing that is wider than a leg makes two: it may be a pair side by side, or a body.
    """

    robot: Array  # (L,)
    place: Array  # (L,) x + iy
    attached: Array  # (L,) its thing seems to be part of something larger
    thing: Array  # (L,) the one that it is on
    bins: Array  # (K,) of the hits, among all bins
    thing_hit: Array  # (K,) the one that each of those is on

    @classmethod
    def among(cls, scan: Scan, chosen: Array) -> "Legs":
        """From the hits that are `chosen` (N, BINS)."""
        robot, column = chosen.take(_FROM_BEHIND, axis=1).nonzero()
        bins = robot * BINS + _FROM_BEHIND.take(column)
        hits, edges = scan.hits.take(bins), np.ones(len(bins) + 1, bool)
        edges[1:-1] = (robot[1:] != robot[:-1]) | (np.abs(hits[1:] - hits[:-1]) > _UNBROKEN)
        bounds = edges.nonzero()[0]
        ends = np.array([bounds[:-1], bounds[1:] - 1])  # (2, things)
        (right, left), beside = hits.take(ends), round_from(bins.take(ends), _OUTWARDS)
        touches = (np.abs(scan.hits.take(beside) - (right, left)) < _TOUCHING) & ~chosen.take(beside)
        width = np.abs(left - right)
        attached, wide = touches.any(axis=(0, 1)) | (width > _BODY), width > _LEG

        thing = np.arange(len(wide)).repeat(1 + wide)
        along = np.full(len(thing), 0.5 + _INSET)
        along[(1 + wide).cumsum() - 1 - wide] = 0.5 - _INSET * wide
        place = right.take(thing) + (left - right).take(thing) * along
        place *= 1 + _DEPTH / np.abs(place)
        return cls(
            robot.take(bounds.take(thing)), place, attached[thing], thing, bins, edges[:-1].cumsum() - 1
        )

    def having(self, marked: Array) -> Array:
        """Whether any hit on each leg's thing is `marked` (N, BINS)."""
        return np.bincount(self.thing_hit, marked.take(self.bins)).take(self.thing) > 0

    def bins_of(self, legs: Array) -> Array:
        """The hits on these legs' things, among all bins."""
        things = np.zeros(len(self.thing), bool)
        things[self.thing[legs]] = True
        return self.bins[things[self.thing_hit]]
