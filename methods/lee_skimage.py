"""scikit-image's `skeletonize`, which is what most papers mean by Lee's thinning."""

from dataclasses import dataclass

from centerbench import Centerline, Mask, Method


@dataclass(frozen=True)
class LeeSkimage(Method[Mask, Centerline]):
    """scikit-image's thinning, unchanged."""

    note = "Thins in voxel indices, keeps cavities as shells, and can erase vessels of even width."

    def __call__(self, mask: Mask) -> Centerline:
        from skimage.morphology import skeletonize

        from centerbench.core.voxel_graph import nonzero_voxels
        from centerbench.geometry.runs import Runs
        from centerbench.geometry.skeleton import voxel_centerline

        voxels = nonzero_voxels(skeletonize(mask.array, method="lee"))
        return voxel_centerline(voxels, Runs.of(mask.array), mask.grid)
