from .alignment import check_placement as check_placement
from .branches import branch_paths as branch_paths, component_lengths as component_lengths
from .control_points import ControlPoints as ControlPoints, branch_counts as branch_counts, snap as snap
from .curve_metric import CurveMetric as CurveMetric, LengthMetric as LengthMetric
from .curves import Curve as Curve, CurvePair as CurvePair, Samples as Samples, sum_by_pair as sum_by_pair
from .distance import SegmentTree as SegmentTree, interpolate as interpolate, segments as segments
from .evidence import PointEvidence as PointEvidence, direction_tensors as direction_tensors
from .hull import hull_mask as hull_mask
from .joining import SHORTEST_COMPONENT as SHORTEST_COMPONENT, join as join
from .landmarks import (
    count_matches as count_matches,
    end_points as end_points,
    inner_branches as inner_branches,
    junctions as junctions,
)
from .length import true_lengths as true_lengths
from .length_matching import matched_fractions as matched_fractions
from .matching import near_fractions_at as near_fractions_at
from .overlap import gaussian_overlap as gaussian_overlap, length_overlap as length_overlap
from .paths import (
    Forest as Forest,
    align as align,
    arc_lengths as arc_lengths,
    weighted_links as weighted_links,
)
from .raster import draw as draw, draw_array as draw_array
from .regions import within as within
from .short_paths import path_lengths as path_lengths
from .tidying import prune_spurs as prune_spurs, smoothed as smoothed
from .tube_ends import first_nodes as first_nodes, join_tubes as join_tubes, subsampled as subsampled
from .tubes import (
    tube_distance as tube_distance,
    tube_mask as tube_mask,
    voxel_size_across as voxel_size_across,
)
from .units import in_unit as in_unit, scaled as scaled, unit_factor as unit_factor
