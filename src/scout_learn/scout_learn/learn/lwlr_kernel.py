"""LWLR's inner loop: a k-d tree search fused with each query's solve. `core.lwlr` states the same sums."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.lwlr import TINY
from scout_learn.core.types import Array

LEAF = 64  # points in a leaf: a constant, so that its loops compile to vector instructions
_FAST = {"reassoc", "contract", "nsz", "arcp"}  # fast arithmetic that still honours NaN and infinity


class Tree(NamedTuple):
    order: Array  # (N,) the points, leaf by leaf
    leaves: Array  # (leaves, inputs, LEAF)
    boxes: Array  # (nodes, inputs, 2) low and high
    children: Array  # (nodes,) the first of two neighbouring nodes, or ~leaf


def build_tree(points: Array) -> Tree:
    order, columns = np.arange(len(points)), np.array(points.T, order="C")
    spans, boxes, children = [(0, len(points))], [], []
    for start, end in spans:
        part = columns[:, start:end]
        low, high = part.min(axis=1), part.max(axis=1)
        boxes.append((low, high))
        if end - start <= LEAF:
            children.append(~(start // LEAF))
            continue
        half = math.ceil((end - start) / LEAF) // 2 * LEAF
        halves = np.argpartition(part[np.argmax(high - low)], half)
        part[:], order[start:end] = part.take(halves, axis=1), order[start:end][halves]
        children.append(len(spans))
        spans += [(start, start + half), (start + half, end)]
    padded = np.pad(columns, ((0, 0), (0, -len(points) % LEAF)), constant_values=np.inf)
    leaves = padded.reshape(len(columns), -1, LEAF).transpose(1, 0, 2)
    return Tree(order, leaves.copy(), np.array(boxes).transpose(0, 2, 1).copy(), np.array(children))


@njit(fastmath=_FAST, error_model="numpy")
def _keep_nearest(squares: Array, found: Array, held: int, wanted: int, high: float) -> float:
    """Move the `wanted` nearest candidates to the front, and return a bound on their squared distance.

    Bisecting on a count is all vector instructions; a heap would mispredict a branch at every level.
    """
    low, below = 0.0, 0
    if high == math.inf:
        high = 0.0
        for index in range(held):
            high = squares[index] if squares[index] > high else high
    while below != wanted and high - low > 1e-14 * high + TINY:
        middle, count = (low + high) / 2, 0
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
        keep = square < low
        if ties and low <= square <= high:
            keep, ties = True, ties - 1
        kept += np.uint64(keep)
    return high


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
    """Fill `outputs`; False if a query is not finite. `rows` are point, residual and count, in tree order."""
    inputs, targets = queries.shape[1], outputs.shape[1]
    room = 2 * wanted + LEAF
    query, leaf_squares, squares = np.empty(inputs), np.empty(LEAF), np.empty(room)
    found, pending, gaps = np.empty(room, np.int64), np.empty(64, np.int64), np.empty(64)
    design = np.empty((inputs + 1 + targets, wanted))
    normal = np.empty((inputs + 1, inputs + 1 + targets))

    for asked in range(len(queries)):
        size = 0.0
        for axis in range(inputs):
            query[axis] = (queries[asked, axis] - frame[0, axis]) / frame[1, axis]
            size += query[axis] * query[axis]
        if not size < math.inf:
            return False
        for target in range(targets):
            value = linear[inputs, target]
            for axis in range(inputs):
                value += query[axis] * linear[axis, target]
            outputs[asked, target] = value

        # Walk the tree, nearer child first, and gather the points within the bound so far.
        bound, held, depth = math.inf, np.int64(0), 1
        pending[0], gaps[0] = 0, 0.0
        while depth:
            depth -= 1
            if gaps[depth] >= bound:
                continue
            child = children[pending[depth]]
            if child >= 0:
                first = second = 0.0
                for axis in range(inputs):
                    x = query[axis]
                    first += _outside(x, boxes[child, axis, 0], boxes[child, axis, 1])
                    second += _outside(x, boxes[child + 1, axis, 0], boxes[child + 1, axis, 1])
                swap = first < second
                pending[depth + swap], gaps[depth + swap] = child, first
                pending[depth + 1 - swap], gaps[depth + 1 - swap] = child + 1, second
                depth += 2
                continue
            leaf = ~child
            for slot in range(LEAF):
                leaf_squares[slot] = 0.0
            for axis in range(inputs):
                x = query[axis]
                for slot in range(LEAF):
                    offset = leaves[leaf, axis, slot] - x
                    leaf_squares[slot] += offset * offset
            for slot in range(LEAF):
                squares[np.uint64(held)], found[np.uint64(held)] = leaf_squares[slot], leaf * LEAF + slot
                held += leaf_squares[slot] < bound
            if held > wanted + wanted // 2:
                bound, held = _keep_nearest(squares, found, held, wanted, bound), wanted
        if held > wanted:
            _keep_nearest(squares, found, held, wanted, bound)

        nearest, bandwidth = math.inf, 0.0
        for index in range(wanted):
            nearest = squares[index] if squares[index] < nearest else nearest
            bandwidth = squares[index] if squares[index] > bandwidth else bandwidth
        fade = math.exp(-nearest * nearest)
        if fade == 0:
            continue
        bandwidth = bandwidth * stretch + TINY

        # Each neighbour is a column of offsets, 1 and residuals, times the root of its weight.
        total = 0.0
        for index in range(wanted):
            row = np.uint64(found[index])
            for column in range(inputs):
                design[column, index] = rows[row, column] - query[column]
            for column in range(targets):
                design[inputs + 1 + column, index] = rows[row, inputs + column]
            design[inputs, index] = rows[row, inputs + targets]
        for index in range(wanted):
            closeness = squares[index] / bandwidth
            closeness = 1 - closeness * math.sqrt(closeness)
            squares[index] = design[inputs, index] * closeness * closeness * closeness
            design[inputs, index] = 1.0
            total += squares[index]
        for row_ in range(inputs + 1):
            for column in range(row_, inputs + 1 + targets):
                value = 0.0
                for index in range(wanted):
                    value += (
                        squares[index] * design[np.uint64(row_), index] * design[np.uint64(column), index]
                    )
                normal[row_, column] = value

        # Eliminating the slopes leaves the intercept, which is the fit at the query.
        for pivot in range(inputs):
            diagonal = normal[pivot, pivot] + ridge * bandwidth * total / inputs
            for below in range(pivot + 1, inputs + 1):
                factor = normal[pivot, below] / diagonal
                for column in range(below, inputs + 1 + targets):
                    normal[below, np.uint64(column)] -= factor * normal[pivot, np.uint64(column)]
        for target in range(targets):
            outputs[asked, target] += fade * normal[inputs, inputs + 1 + target] / normal[inputs, inputs]
    return True


@njit(fastmath=_FAST)
def _outside(x: float, low: float, high: float) -> float:
    nearest = x if x > low else low
    nearest = nearest if nearest < high else high
    return (x - nearest) * (x - nearest)
