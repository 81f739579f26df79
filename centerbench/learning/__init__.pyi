from .examples import TrainingExample as TrainingExample
from .method import LearnedMethod as LearnedMethod
from .network import Network as Network, mixed_precision as mixed_precision, quick_dtype as quick_dtype
from .preprocessing import (
    INTENSITY_RANGE as INTENSITY_RANGE,
    Preprocessing as Preprocessing,
    is_ct as is_ct,
    layers as layers,
    normalised as normalised,
    sample_voxels as sample_voxels,
)
from .schedule import SCHEDULES as SCHEDULES, Schedule as Schedule
from .stopwatch import timed_phase as timed_phase
from .tiling import (
    TILE_SIZE as TILE_SIZE,
    Tile as Tile,
    box_slices as box_slices,
    tiles as tiles,
    within_box as within_box,
)
from .voxel_networks import (
    CenterlineNetwork as CenterlineNetwork,
    MaskNetwork as MaskNetwork,
    dice_cross_entropy as dice_cross_entropy,
)
from .weights import (
    WeightsHeader as WeightsHeader,
    read_header as read_header,
    read_tensors as read_tensors,
    write_weights as write_weights,
)
