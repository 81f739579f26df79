"""Time `extract` and `score` on a network phantom that is written in bounded memory.

    python benchmarks/large_volume.py FOLDER [--side 1024] [--against-whole] [OPTIONS OF extract]

The phantom is synthetic: one `kesm` network of up to 256³ voxels, mirrored at its faces so that vessels
continue across them, with bright vessels and fresh noise everywhere. Its exact graph is the reference.
"""

import argparse
import json
import math
import resource
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import psutil

from centerbench import Centerline, Grid, load_method
from centerbench.datasets.kesm import Kesm
from centerbench.geometry.boxes import corner, tiles
from centerbench.io import read_volume, write_centerline
from centerbench.io.guards import writing
from centerbench.io.volumes import ome_zarr
from centerbench.phantoms import as_bytes, blurred, occupancy

TILE = 256
BACKGROUND, CONTRAST, NOISE, BLUR = 50, 120, 12, 0.6  # grey levels, and σ in µm
SCORES = ("length_precision", "length_recall", "length_f1", "netmets_f1", "f1_r2", "betti0", "betti1")


def write_phantom(side: int, image: Path, reference: Path) -> None:
    tile = math.gcd(side, TILE)
    network = Kesm().case(0, tile).reference
    grid = Grid((tile,) * 3, np.diag([*Kesm.spacing, 1]), "µm")
    clean = np.ascontiguousarray((BACKGROUND + CONTRAST * blurred(occupancy(network, grid), grid, BLUR)).T)
    write_centerline(mirrored(network, grid, side // tile), reference)
    rng = np.random.default_rng(0)
    with writing(image) as draft:
        array = ome_zarr.create(draft, replace(grid, shape=(side,) * 3), np.uint8, ome_zarr.CHUNK)
        for box in tiles(array.shape, tile):
            flipped = np.flip(clean, tuple(np.flatnonzero(np.array(corner(box)) // tile % 2)))
            array[box] = as_bytes(flipped + NOISE * rng.standard_normal(clean.shape, np.float32))


def mirrored(network: Centerline, grid: Grid, copies: int) -> Centerline:
    """Copies along each axis, each the mirror image of the last, joined where vessels end on a face."""
    for axis, (side, step) in enumerate(zip(grid.shape, grid.spacing, strict=True)):
        place, count = network.points[:, axis] / step, len(network.points)
        ends = [np.flatnonzero(np.isclose(place, face, rtol=0, atol=1e-6)) for face in (0, side - 1)]
        parts, links = [], []
        for copy in range(copies):
            points = network.points.copy()
            points[:, axis] = step * (copy * side + (side - 1 - place if copy % 2 else place))
            parts.append(replace(network, points=points))
            if copy:
                links.append(ends[copy % 2][:, None] + [(copy - 1) * count, copy * count])
        network = Centerline.concatenate(parts)
        network = replace(network, edges=np.concatenate([network.edges, *links]))
    return network


def measured(*arguments: object) -> str:
    """Run a command, print what it and all its processes took, and return its output."""
    command, peak = [sys.executable, "-m", "benchmarks", *map(str, arguments)], 0
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with TemporaryFile("w+") as output, psutil.Popen(command, stdout=output) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(process.returncode)
        wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{arguments[0]}: {wall:.0f} s wall, {cpu:.0f} s CPU, {peak / 1e9:.2f} GB peak", flush=True)
        output.seek(0)
        return output.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="Keeps the phantom for the next run, and the result.")
    parser.add_argument("--side", type=int, default=1024, help="A multiple of 64.")
    parser.add_argument("--method", default="frangi+otsu+lee")
    parser.add_argument("--against-whole", action="store_true", help="Also load it whole, and compare.")
    given, options = parser.parse_known_args()
    if given.side < 64 or given.side % 64:
        parser.error(f"--side must be a multiple of 64, not {given.side}")
    image, reference, found = (
        given.folder / f"network{given.side}{ending}" for ending in (".ome.zarr", ".obj", "-found.obj")
    )
    if not image.exists():
        write_phantom(given.side, image, reference)
    print(measured("extract", image, "--method", given.method, "--out", found, "--overwrite", *options))
    scores = json.loads(measured("score", found, reference, "--image", image, "--json"))
    print(*(f"{key}: {scores[key]:.6g}" for key in SCORES), sep="\n")
    if given.against_whole:
        write_centerline(load_method(given.method)(read_volume(image)), whole := found.with_stem("whole"))
        scores = json.loads(measured("score", found, whole, "--image", image, "--json"))
        print(f"length_f1 against the whole volume's graph: {scores['length_f1']:.6g}")


if __name__ == "__main__":
    main()
