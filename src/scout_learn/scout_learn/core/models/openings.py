"""How wide the ways are that lead on between the things that stand ahead."""

import numpy as np

from scout_learn.core.models import outlook
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS
from scout_learn.core.sensing.standing import AHEAD, ANYTHING, LIKELY, POSSIBLE, REACH, SETTLED
from scout_learn.core.types import Array

WIDEST = np.float32(2.0)  # m; any wider opening counts as this
_CUTS = 60  # one between each two bins of the half circle ahead
_SPANS = np.arange(1, 17)[:, None]  # bins between two hits that may be an opening's sides
_RIGHT_SIDES = np.arange(_CUTS) - _CUTS // 2 - AHEAD[0]
_LEFT_SIDES = np.minimum(_RIGHT_SIDES + _SPANS, len(AHEAD) - 1)
_CHORDS = (2 - 2 * np.cos((_LEFT_SIDES - _RIGHT_SIDES) * BIN_WIDTH)).astype(np.float32)[..., None]
_ACROSS = (_SPANS - 1) * _CUTS + np.maximum(np.arange(_CUTS) - _SPANS + 1, 0)
_ACROSS = np.where(np.arange(_CUTS) >= _SPANS - 1, _ACROSS, np.arange(_CUTS))
_GRADES, _DEPTHS = (
    [ANYTHING, POSSIBLE, LIKELY, LIKELY, SETTLED],
    np.array([[2.8], [2.8], [2.0], [2.8], [2.8]], np.float32),
)
_SECTORS = 12
# Where `blockage_features` puts the widest opening of each grade.
WIDEST_COLUMNS = 3 * len(AHEAD) + _SECTORS * len(_GRADES) + np.arange(2 * len(_GRADES))
_AT_ONCE = 128  # keeps the temporaries in cache


def openings(ranges: Array) -> Array:
    """Ranges (N, AHEAD) → for each bearing (N, _CUTS), the least distance between two hits either side of it.

    A body that leaves in that direction has to pass between them.
    """
    if len(ranges) > _AT_ONCE:
        return np.concatenate(
            [openings(ranges[at : at + _AT_ONCE]) for at in range(0, len(ranges), _AT_ONCE)]
        )
    ranges = np.minimum(ranges.T, np.float32(1e3), order="C")
    right, left = ranges.take(_RIGHT_SIDES, axis=0), ranges.take(_LEFT_SIDES, axis=0)
    squares = (left - right) ** 2 + left * right * _CHORDS  # (spans, right sides, N)
    for step in 1, 2, 4, 8:  # the least over each span and all longer ones
        squares[:-step] = np.minimum(squares[:-step], squares[step:])
    least = squares.reshape(_ACROSS.size, -1).take(_ACROSS, axis=0).min(axis=0)
    return np.minimum(np.sqrt(least.T), WIDEST)


def blockage_features(standing: Array, half_width: float) -> Array:
    """What stands ahead (N, GRADES, AHEAD) → a detector's inputs (N, inputs)."""
    count, ranges = len(standing), standing[:, _GRADES]
    widths = openings(np.where(ranges < _DEPTHS, ranges, np.float32(np.inf)).reshape(-1, len(AHEAD)))
    widths = widths.reshape(count, len(_GRADES), _SECTORS, -1).max(axis=3)
    closeness, all_round = outlook.closeness(np.minimum(standing, REACH)), np.zeros((count, BINS), np.float32)
    all_round[:, AHEAD] = closeness[:, POSSIBLE]
    room = outlook.room_ahead(all_round, half_width)
    columns = [
        closeness[:, POSSIBLE],
        closeness[:, ANYTHING] - closeness[:, POSSIBLE],
        closeness[:, POSSIBLE] - closeness[:, SETTLED],
        widths.reshape(count, -1),
        widths.max(axis=2),
        widths[..., 2:-2].max(axis=2),
        room,
        room.min(axis=1, keepdims=True),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)
