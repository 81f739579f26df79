"""A graph as chains of nodes between its junctions and ends."""

from itertools import pairwise

import numpy as np
from numba import njit

from centerbench.core.centerline import Centerline
from centerbench.core.volume import Array


def branches(centerline: Centerline) -> list[Array]:
    """The node chains between junctions and ends. Each edge is in one chain, and lone nodes are in none.

    A ring ends in the node it begins with.
    """
    nodes, offsets = packed_branches(centerline)
    return [nodes[start:stop] for start, stop in pairwise(offsets.tolist())]


def packed_branches(centerline: Centerline, stops: Array | None = None) -> tuple[Array, Array]:
    """`branches` in two arrays: chain i is `nodes[offsets[i]:offsets[i + 1]]`.

    Chains also end at the nodes where the boolean `stops` holds.
    """
    halves, offsets = half_edge_chains(centerline, stops)
    ends, firsts = centerline.edges.ravel(), offsets[:-1]
    return np.insert(ends[halves ^ 1], firsts, ends[halves[firsts]]), offsets + np.arange(len(offsets))


def half_edge_chains(centerline: Centerline, stops: Array | None = None) -> tuple[Array, Array]:
    """`packed_branches` as half-edges: h runs along edge `h // 2`, from its node `h % 2` to the other."""
    degrees, ends = centerline.degrees, centerline.edges.ravel()
    stop = degrees != 2 if stops is None else stops | (degrees != 2)
    return _walk(ends, np.argsort(ends, kind="stable"), np.cumsum(degrees) - degrees, stop)


@njit(cache=True)
def _walk(ends: Array, by_node: Array, first: Array, stop: Array) -> tuple[Array, Array]:
    walked = np.zeros(len(ends) // 2, np.bool_)
    halves, offsets = np.empty(len(walked), np.int64), np.zeros(len(walked) + 1, np.int64)
    size = chains = 0
    for rings in (False, True):
        for half in by_node:
            if walked[half >> 1] or not (rings or stop[ends[half]]):
                continue
            while not walked[half >> 1]:
                walked[half >> 1], halves[size], node = True, half, ends[half ^ 1]
                size += 1
                if not stop[node]:
                    half = by_node[first[node] + (by_node[first[node]] == half ^ 1)]
            chains += 1
            offsets[chains] = size
    return halves, offsets[: chains + 1].copy()
