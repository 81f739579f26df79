"""Object, relation and radius tokens, with heads for nodes, edges and radii."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from centerbench import Centerline, Volume
from centerbench.learning.backbone import Backbone
from centerbench.learning.examples import Example
from centerbench.learning.network import Network, voxel_loss
from centerbench.learning.tiling import Tile, tiles

from .stitching import stitch
from .targets import match, peaks

WIDTH = 64
LONGEST_EDGE = 9.0  # voxels
LONGEST_SHIFT = 1.0  # of a node from its query, along each axis
PROBES = 6
"""The edge head reads the centerline probability at this many points between two nodes."""
WEIGHTS = {"class": 3.0, "node": 2.0, "edge": 4.0, "radius": 5.0}
"""The original's; together they count for `GRAPH_WEIGHT` beside the voxel loss."""
GRAPH_WEIGHT = 0.05


@dataclass(frozen=True)
class _Graph:
    """One image's predictions, before any threshold."""

    node_logits: Tensor
    positions: Tensor
    pairs: Tensor
    edge_logits: Tensor
    radii: Tensor


def _head(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs)
    )


class GraphTransformer(Network[Centerline]):
    knows_radii: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(WIDTH)
        self.pair_tokens = nn.Parameter(torch.randn(2, WIDTH))  # the relation token and the radius token
        # With ReLU or GELU, torch infers through a fused kernel that takes our bias for a boolean mask.
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, 4, 2 * WIDTH, 0, functional.silu, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.node_head = _head(WIDTH, 4)
        self.edge_head = _head(3 * WIDTH + PROBES + 5, 1)
        self.radius_head = _head(3 * WIDTH, 1)
        self.register_buffer("knows_radii", torch.tensor(False))

    def loss(self, batch: Sequence[Example]) -> Tensor:
        logits, features = self.backbone(self.tensor([patch.image for patch in batch]))
        total = voxel_loss(logits, self.tensor([patch.target for patch in batch]))
        fullest = int(
            np.argmax([len(patch.line.points) for patch in batch])
        )  # the heads learn from one patch
        chosen = fullest if torch.rand(1) < 0.7 else 0
        if (graph := self._graph(logits[chosen], features[chosen])) is not None:
            terms = self._losses(graph, batch[chosen].line)
            total = total + GRAPH_WEIGHT * sum(WEIGHTS[name] * terms[name] for name in terms)
        return total

    def predict(self, image: Volume, seed: int) -> Centerline:
        line = stitch([self._tile_graph(tile) for tile in tiles(image.array)])
        radii = line.radii * image.spacing.min() if self.knows_radii and line.radii is not None else None
        return Centerline(image.grid.to_world(line.points), line.edges, radii, unit=image.unit)

    def _graph(self, logits: Tensor, features: Tensor) -> _Graph | None:
        probability = logits.detach().sigmoid()
        voxels = torch.as_tensor(peaks(probability.cpu().numpy()), device=logits.device)
        if not len(voxels):
            return None
        tokens = torch.cat([self.backbone.describe(logits, features, voxels), self.pair_tokens])[None]
        # Attention fades with distance, in place of a position code, so that tiles of any size behave alike.
        fading = functional.pad(-torch.cdist(voxels.float(), voxels.float()) / 3, (0, 2, 0, 2))
        for layer in self.layers:
            tokens = layer(tokens, fading)
        tokens = self.norm(tokens)
        objects, relation, radius = tokens[0, :-2], tokens[0, -2], tokens[0, -1]

        nodes = self.node_head(objects)
        positions = voxels + LONGEST_SHIFT * (nodes[:, 1:] / LONGEST_SHIFT).tanh()
        fixed = positions.detach()
        gaps = torch.cdist(fixed, fixed)
        pairs = (gaps < LONGEST_EDGE).triu(diagonal=1).nonzero()
        first, second = torch.cat([pairs, pairs.flip(1)]).T  # both orders, averaged below
        ends = torch.cat([objects[first], objects[second]], dim=1)
        # How much longer the way is through the best third node: near 0 when the pair skips one.
        detour = (gaps[first] + gaps[second]).topk(min(3, len(gaps)), largest=False).values[:, -1] - gaps[
            first, second
        ]
        shape = (
            torch.cat(
                [(fixed[second] - fixed[first]), gaps[first, second, None], detour[:, None].clamp(max=6)],
                dim=1,
            )
            / 3
        )
        evidence = [
            ends,
            relation.expand(len(ends), -1),
            _probe(probability, fixed[first], fixed[second]),
            shape,
        ]
        edge_logits = self.edge_head(torch.cat(evidence, dim=1))
        radii = functional.softplus(self.radius_head(torch.cat([ends, radius.expand(len(ends), -1)], dim=1)))
        return _Graph(
            nodes[:, 0],
            positions,
            pairs,
            *(v.reshape(2, len(pairs)).mean(dim=0) for v in (edge_logits, radii)),
        )

    def _losses(self, graph: _Graph, line: Centerline) -> dict[str, Tensor]:
        positions, probabilities = graph.positions.detach().cpu(), graph.node_logits.detach().sigmoid().cpu()
        targets = match(positions.numpy(), probabilities.numpy(), line)
        matched = targets.nodes >= 0
        terms = {
            "class": functional.binary_cross_entropy_with_logits(graph.node_logits, self.tensor(matched))
        }
        if matched.any():
            true_positions = self.tensor(line.points[targets.nodes[matched]])
            terms["node"] = functional.l1_loss(graph.positions[np.flatnonzero(matched)], true_positions)
        pairs = graph.pairs.cpu().numpy()
        linked = targets.linked[tuple(pairs.T)]
        if len(both := np.flatnonzero(matched[pairs].all(axis=1))):
            terms["edge"] = functional.binary_cross_entropy_with_logits(
                graph.edge_logits[both], self.tensor(linked[both])
            )
        if linked.any() and line.radii is not None:
            self.knows_radii.fill_(True)
            true_radii = self.tensor(line.radii[targets.nodes[pairs[linked]]].mean(axis=1))
            # Relative, or the widest vessels of a microscopy stack would drown every other term.
            terms["radius"] = (
                (graph.radii[np.flatnonzero(linked)] - true_radii).abs() / (1 + true_radii)
            ).mean()
        return terms

    def _tile_graph(self, tile: Tile) -> Centerline:
        """The edges that touch the tile's core, in the whole image's indices."""
        (logits,), (features,) = self.backbone(self.tensor([tile.array]))
        graph = self._graph(logits, features)
        if graph is None:
            return Centerline()
        is_node = graph.node_logits.sigmoid() > self.threshold
        is_edge = (graph.edge_logits > 0) & is_node[graph.pairs].all(dim=1)
        points, edges, radii = (
            v.cpu().numpy() for v in (graph.positions, graph.pairs[is_edge], graph.radii[is_edge])
        )
        mine = tile.owns(points)[edges].any(axis=1) | tile.owns(points[edges].mean(axis=1))
        line = Centerline(points + tile.origin, edges[mine])
        sums = np.bincount(line.edges.ravel(), np.repeat(radii[mine], 2), len(points))
        return replace(line, radii=sums / np.maximum(line.degrees, 1)).select(line.degrees > 0)


def _probe(probability: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The highest probability among the eight voxels around each of `PROBES` points of each segment."""
    along = torch.linspace(0, 1, PROBES + 2, device=start.device)[1:-1, None]
    corners = torch.cartesian_prod(*[torch.arange(2, device=start.device)] * 3)
    voxels = torch.lerp(start[:, None], end[:, None], along).floor().long()[:, :, None] + corners
    voxels = voxels.clamp(min=0).minimum(torch.tensor(probability.shape, device=start.device) - 1)
    return probability[voxels.unbind(dim=3)].amax(dim=2)
