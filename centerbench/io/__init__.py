"""Reading and writing volumes and centerlines. The extension picks the format."""

from centerbench.io.centerlines import read_centerline, write_centerline
from centerbench.io.paths import centerline_files, is_series, stem, volume_files
from centerbench.io.volumes import read_grid, read_mask, read_volume, write_volume

__all__ = [
    "centerline_files",
    "is_series",
    "read_centerline",
    "read_grid",
    "read_mask",
    "read_volume",
    "stem",
    "volume_files",
    "write_centerline",
    "write_volume",
]
