"""The graph that every method ends in."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from centerbench.core.errors import InputError
from centerbench.core.volume import Array, Unit, check_unit, transform

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Centerline:
    """An undirected graph of straight edges in LPS world coordinates. Loops and lone points are allowed.

    `Centerline()` is the empty graph.

    Parameters
    ----------
    points
        The (N, 3) positions of the nodes.
    edges
        (E, 2) indices into `points`. An edge given twice is kept once, and an edge from a node to itself is
        dropped, since either would count as a loop.
    radii
        The vessel's radius at each node, where it is known.
    unit
        The unit of points and radii: `"mm"`, `"µm"`, or `"voxel"` where it is unknown.
    roots
        The indices of the nodes at which trees begin, where they are known.
    confidence
        A value from 0 to 1 for each node, where the method gives one.
    polarity
        Whether the vessels were `"bright"` or `"dark"` in the image, where the method says which it followed.

    Examples
    --------
    >>> from centerbench import Centerline
    >>> fork = Centerline([[0, 0, 0], [5, 0, 0], [8, 4, 0], [8, -4, 0]], [[0, 1], [1, 2], [1, 3]], unit="mm")
    >>> fork
    <Centerline of 4 nodes and 3 edges, in mm>
    >>> fork.edge_lengths.tolist(), fork.betti()
    ([5.0, 5.0, 5.0], (1, 0))
    """

    points: Array = field(default_factory=lambda: np.empty((0, 3)))
    edges: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))
    radii: Array | None = None
    _: KW_ONLY
    unit: Unit = "voxel"
    roots: Array | None = None
    confidence: Array | None = None
    polarity: Literal["bright", "dark"] | None = None

    def __post_init__(self) -> None:
        check_unit(self.unit)
        points = _rows(self.points, 3, "points").astype(np.float64, copy=False)
        if not np.isfinite(points).all():
            raise InputError("a centerline's points must be finite")
        object.__setattr__(self, "points", points)
        edges = _nodes(_rows(self.edges, 2, "edges"), len(points), "edges")
        object.__setattr__(self, "edges", _distinct(edges, len(points)))
        if self.roots is not None:
            object.__setattr__(self, "roots", _nodes(np.ravel(self.roots), len(points), "roots"))
        for name in ("radii", "confidence"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), dtype=np.float64)
                if values.shape != (len(points),) or not (np.isfinite(values) & (values >= 0)).all():
                    raise InputError(f"a centerline's {name} must be one finite value ≥ 0 for each point")
                object.__setattr__(self, name, values)

    @classmethod
    def from_voxels(cls, array: Array, affine: Array | None = None) -> "Centerline":
        """The graph of a voxel skeleton, with the connected components and loops of the voxels' union.

        There is a node for each non-zero voxel, in the order of `np.argwhere(array)`.
        """
        from centerbench.core.voxel_graph import nonzero_voxels

        return cls.from_indices(nonzero_voxels(np.asarray(array)), affine)

    @classmethod
    def from_indices(cls, voxels: Array, affine: Array | None = None) -> "Centerline":
        """The graph of a voxel skeleton given as distinct (N, 3) integer indices. Nodes keep that order."""
        from centerbench.core.voxel_graph import voxel_edges

        affine = np.eye(4) if affine is None else np.asarray(affine, dtype=np.float64)
        voxels = _rows(voxels, 3, "voxels").astype(np.int64, copy=False)
        return cls(transform(affine, voxels), voxel_edges(voxels, affine))

    @classmethod
    def concatenate(cls, parts: Sequence["Centerline"]) -> "Centerline":
        """Several graphs as one, unjoined. Radii, roots and confidence stay if all parts have them."""
        parts = [part for part in parts if len(part.points)] or parts[:1]
        if not parts:
            return cls()
        starts = np.cumsum([0] + [len(part.points) for part in parts[:-1]])

        def joined(name: str, *, renumber: bool = False) -> Array | None:
            values = [getattr(part, name) for part in parts]
            if any(value is None for value in values):
                return None
            return np.concatenate([v + s if renumber else v for v, s in zip(values, starts, strict=True)])

        return cls(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.edges + start for part, start in zip(parts, starts, strict=True)]),
            joined("radii"),
            unit=parts[0].unit,
            roots=joined("roots", renumber=True),
            confidence=joined("confidence"),
        )

    @property
    def degrees(self) -> Array:
        """The number of edges at each node."""
        return np.bincount(self.edges.ravel(), minlength=len(self.points))

    @property
    def edge_lengths(self) -> Array:
        """The length of each edge, in world units."""
        return np.linalg.norm(self.points[self.edges[:, 0]] - self.points[self.edges[:, 1]], axis=1)

    def components(self) -> tuple[int, Array]:
        """The number of connected components, and each node's component."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        size = len(self.points)
        links = coo_array((np.ones(len(self.edges), bool), tuple(self.edges.T)), shape=(size, size))
        count, labels = connected_components(links, directed=False)
        return int(count), labels

    def betti(self) -> tuple[int, int]:
        """The numbers of connected components and of independent loops."""
        count = self.components()[0]
        return count, len(self.edges) - len(self.points) + count

    def select(self, keep: Array) -> "Centerline":
        """The nodes where the boolean `keep` holds, with the edges between them."""
        renumbered = np.cumsum(keep) - 1
        return replace(
            self,
            points=self.points[keep],
            edges=renumbered[self.edges[keep[self.edges].all(axis=1)]],
            radii=None if self.radii is None else self.radii[keep],
            roots=None if self.roots is None else renumbered[self.roots[keep[self.roots]]],
            confidence=None if self.confidence is None else self.confidence[keep],
        )

    def to_networkx(self) -> "nx.Graph[int]":
        """A NetworkX graph whose nodes have `position` and any `radius`, and whose edges have `length`."""
        import networkx as nx

        graph: nx.Graph[int] = nx.Graph(unit=self.unit)
        graph.add_nodes_from((node, {"position": tuple(p)}) for node, p in enumerate(self.points.tolist()))
        if self.radii is not None:
            nx.set_node_attributes(graph, dict(enumerate(self.radii.tolist())), "radius")
        edges = zip(*self.edges.T.tolist(), self.edge_lengths.tolist(), strict=True)
        graph.add_weighted_edges_from(edges, weight="length")
        return graph

    def __repr__(self) -> str:
        return f"<Centerline of {len(self.points):,} nodes and {len(self.edges):,} edges, in {self.unit}>"


def _rows(values: Array, width: int, name: str) -> Array:
    array = np.asarray(values)
    if array.size == 0:
        return array.reshape(0, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise InputError(f"a centerline's {name} must have the shape (N, {width}), not {array.shape}")
    return array


def _nodes(values: Array, count: int, name: str) -> Array:
    if values.size and (values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= count):
        raise InputError(f"a centerline's {name} must be whole numbers from 0 to {count - 1}, one per point")
    return values.astype(np.int64, copy=False)


def _distinct(edges: Array, count: int) -> Array:
    first, second = edges.T
    keys = np.minimum(first, second) * count + np.maximum(first, second)
    if (first != second).all() and np.diff(np.sort(keys)).all():
        return edges
    kept = edges[np.sort(np.unique(keys, return_index=True)[1])]
    return kept[kept[:, 0] != kept[:, 1]]
