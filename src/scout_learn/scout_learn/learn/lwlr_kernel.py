"""LWLR's inner loop: a k-d tree search fused with each query's solve. `core.lwlr` states the same sums.

The loops are shaped to compile to vector instructions: unsigned indices spare them the test for negative
ones, and they branch as little as they can.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from scout_learn.core.models.lwlr import TINY
from scout_learn.core.types import Array
from scout_learn.kernels import inner

_FAN = 64  # children of a node and points of a leaf: one for each bit of a mask
_MOST_LEVELS = 6
_OUT_OF_REACH = 1e12  # a query's squared distance from the centre, past which the local fit has faded out
_EXHAUSTED = np.float64(np.inf).view(np.int64)
_FAST = {"reassoc", "contract", "nsz", "arcp"}  # quick arithmetic that still honours NaN and infinity


class Tree(NamedTuple):
    """A wide k-d tree. All of a node's children are measured in one pass, and then visited nearest first."""

    order: Array  # (N,) the points, leaf by leaf
    leaves: Array  # (leaves, inputs, fan) from each leaf's low corner, so that float32 is enough
    boxes: Array  # (nodes, 2, inputs, fan) the children's low and high corners; the root is last
    children: Array  # (nodes,) the first child: a node, or ~leaf


def build_tree(points: Array) -> Tree:
    order, columns = np.arange(len(points)), np.array(points.T, order="C")
    spans = [(0, len(points))]
    for start, end in spans:
        if end - start > _FAN:
            child = max(_FAN**level for level in range(_MOST_LEVELS) if _FAN**level < end - start)
            half, part = math.ceil((end - start) / child) // 2 * child, columns[:, start:end]
            halves = np.argpartition(part[np.argmax(part.var(axis=1))], half)
            part[:], order[start:end] = part.take(halves, axis=1), order[start:end][halves]
            spans += [(start, start + half), (start + half, end)]

    leaves = _grouped(columns.T)
    corners = np.stack([np.nanmin(leaves, axis=-1), np.nanmax(leaves, axis=-1)], axis=1)
    leaves = (leaves - corners[:, 0, :, None]).astype(np.float32, order="C")
    levels = [_grouped(corners)]
    children = [~(_FAN * np.arange(len(levels[0])))]
    while len(levels[-1]) > 1:
        corners = np.stack(
            [np.nanmin(levels[-1][:, 0], axis=-1), np.nanmax(levels[-1][:, 1], axis=-1)], axis=1
        )
        levels.append(_grouped(corners))
        children.append(sum(map(len, levels[:-2])) + _FAN * np.arange(len(levels[-1])))
    boxes = np.nan_to_num(np.concatenate(levels), nan=np.inf)
    return Tree(order, leaves, np.ascontiguousarray(boxes), np.concatenate(children))


def _grouped(items: Array) -> Array:
    """(N, ...) → (groups, ..., fan), filled up with NaN."""
    filled = np.concatenate([items, np.full((-len(items) % _FAN, *items.shape[1:]), np.nan)])
    return np.moveaxis(filled.reshape(-1, _FAN, *items.shape[1:]), 1, -1)


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def predict(
    queries: Array,
    outputs: Array,
    frame: Array,
    linear: Array,
    rows: Array,
    leaves: Array,
    boxes: Array,
    children: Array,
    wanted: int,
    stretch: float,
    ridge: float,
) -> bool:
    """Fill `outputs`; False if a query is not finite. `rows` are point, count and residual, in tree order."""
    inputs, targets = queries.shape[1], outputs.shape[1]
    query, sums = np.empty(inputs), np.empty(_FAN, np.float32)
    squares, found = np.empty(2 * wanted + _FAN, np.float32), np.empty(2 * wanted + _FAN, np.int64)
    path, gaps = np.empty((_MOST_LEVELS, 2), np.int64), np.empty((_MOST_LEVELS, _FAN))
    design, normal = np.empty((rows.shape[1] + 1, wanted)), np.empty((inputs + 1, rows.shape[1]))
    for asked in range(len(queries)):
        size = 0.0
        for axis in range(inputs):
            query[axis] = (queries[asked, axis] - frame[0, axis]) / frame[1, axis]
            size += query[axis] * query[axis]
            if not abs(query[axis]) < math.inf:
                return False
        fade = 0.0
        if size < _OUT_OF_REACH:
            _search(query, leaves, boxes, children, wanted, squares, found, sums, path, gaps)
            fade = _solve(query, rows, found, stretch, ridge, design, normal)
        for target in range(targets):
            value = linear[inputs, target]
            for axis in range(inputs):
                value += query[axis] * linear[axis, target]
            if fade:
                value += fade * normal[inputs, inputs + 1 + target] / normal[inputs, inputs]
            outputs[asked, target] = value
    return True


@inner
def _search(
    query: Array,
    leaves: Array,
    boxes: Array,
    children: Array,
    wanted: int,
    squares: Array,
    found: Array,
    sums: Array,
    path: Array,
    gaps: Array,
) -> None:
    """Leave the `wanted` nearest points at the front of `found`.

    `path` holds each level's node and the key of its last visited child. A key is a squared gap's bits with
    the child's slot in the lowest six, so one integer minimum gives both.
    """
    keys, fan = gaps.view(np.int64), leaves.shape[2]
    bound, held, level = np.float32(np.inf), int(np.int64(0)), 0
    path[0, 0], path[0, 1] = len(boxes) - 1, -1
    while level >= 0:
        depth = np.uint64(level)
        node, last, key = np.uint64(path[depth, 0]), path[depth, 1], _EXHAUSTED
        if last < 0:
            for slot in range(fan):
                gaps[depth, slot] = 0
            for axis in range(len(query)):
                x = query[axis]
                for slot in range(fan):
                    below, above = boxes[node, 0, axis, slot] - x, x - boxes[node, 1, axis, slot]
                    gap = below if below > above else above
                    gaps[depth, slot] += gap * gap if gap > 0 else 0.0
        for slot in range(fan):
            other = keys[depth, slot] & -_FAN | slot
            other = other if other > last else _EXHAUSTED
            key = other if other < key else key
        path[depth, 1], child = key, np.uint64(key & (_FAN - 1))
        if key == _EXHAUSTED or gaps[depth, child] >= bound:
            level -= 1
            continue
        if children[node] >= 0:
            level += 1
            path[level, 0], path[level, 1] = children[node] + np.int64(child), -1
            continue

        leaf, within = np.uint64(~children[node]) + child, np.uint64(0)
        for slot in range(fan):
            sums[slot] = 0
        for axis in range(len(query)):
            from_corner = np.float32(query[axis] - boxes[node, 0, axis, child])
            for slot in range(fan):
                offset = leaves[leaf, axis, slot] - from_corner
                sums[slot] += offset * offset
        for slot in range(fan):
            within |= np.uint64(sums[slot] < bound) << np.uint64(slot)
        while within:
            lowest: np.uint64 = trailing_zeros(within)  # type: ignore[call-arg]
            squares[np.uint64(held)], found[np.uint64(held)] = sums[lowest], leaf * np.uint64(_FAN) + lowest
            held, within = held + 1, within & (within - np.uint64(1))
        if held > wanted + wanted // 2:
            bound, held = _keep_nearest(squares, found, held, wanted, bound), wanted
    if held > wanted:
        _keep_nearest(squares, found, held, wanted, bound)


@inner
def _keep_nearest(squares: Array, found: Array, held: int, wanted: int, high: np.float32) -> np.float32:
    """Move the `wanted` nearest candidates to the front, and return a bound on their squared distance.

    It bisects on a count, where a heap would mispredict a branch at every level.
    """
    low, below = np.float32(0), 0
    if high == np.inf:
        high = low
        for index in range(held):
            high = squares[index] if squares[index] > high else high
    while below != wanted and high - low > 2e-7 * high + TINY:
        middle, count = np.float32((low + high) / 2), 0
        for index in range(held):
            count += squares[index] < middle
        if count <= wanted:
            low, below = middle, count
        if count >= wanted:
            high = middle
    kept, ties = np.uint64(0), wanted - below
    for index in range(held):
        square = squares[index]
        squares[kept], found[kept] = square, found[index]
        tied = (ties > 0) & (low <= square) & (square <= high)
        kept, ties = kept + np.uint64((square < low) | tied), ties - tied
    return high


@inner
def _solve(
    query: Array, rows: Array, found: Array, stretch: float, ridge: float, design: Array, normal: Array
) -> float:
    """Reduce the local fit to the intercept's equation, in the last row of `normal`. Returns its fade."""
    inputs, width, wanted = len(query), rows.shape[1], design.shape[1]
    for index in range(wanted):  # the last row of `design` takes each squared distance, and then its weight
        row, square = np.uint64(found[index]), 0.0
        for axis in range(inputs):
            offset = rows[row, axis] - query[axis]
            design[axis, index], square = offset, square + offset * offset
        for column in range(np.uint64(inputs), np.uint64(width)):
            design[column, index] = rows[row, column]
        design[width, index] = square
    nearest, bandwidth, total = math.inf, 0.0, 0.0
    for index in range(wanted):
        nearest = design[width, index] if design[width, index] < nearest else nearest
        bandwidth = design[width, index] if design[width, index] > bandwidth else bandwidth
    bandwidth = bandwidth * stretch + TINY
    for index in range(wanted):
        closeness = design[width, index] / bandwidth
        closeness = 1 - closeness * math.sqrt(closeness)
        design[width, index] = design[inputs, index] * closeness * closeness * closeness
        design[inputs, index] = 1.0
        total += design[width, index]

    for first in range(inputs + 1):
        for second in range(np.uint64(first), np.uint64(width)):
            value = 0.0
            for index in range(wanted):
                value += design[width, index] * design[first, index] * design[second, index]
            normal[first, second] = value
    for pivot in range(inputs):
        diagonal = normal[pivot, pivot] + ridge * bandwidth * total / inputs
        for below in range(np.uint64(pivot + 1), np.uint64(inputs + 1)):
            factor = normal[pivot, below] / diagonal
            for column in range(below, np.uint64(width)):
                normal[below, column] -= factor * normal[pivot, column]
    return math.exp(-nearest * nearest)
