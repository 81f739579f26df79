from .contrast import CONTRAST_REACH as CONTRAST_REACH, local_contrast as local_contrast
from .hessian import ScaleSpace as ScaleSpace, eigenvalues as eigenvalues, update_maximum as update_maximum
from .intensity import high_quantile as high_quantile, value_range as value_range
from .multiscale import apply_filter as apply_filter, voxel_width as voxel_width
from .radii import measure_radii as measure_radii
from .resampling import coarsened as coarsened, resize as resize
from .vesselness import (
    FrangiMeasure as FrangiMeasure,
    HessianMeasure as HessianMeasure,
    JermanMeasure as JermanMeasure,
    frangi as frangi,
    jerman as jerman,
)
