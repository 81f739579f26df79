"""Score a method on the validation scans of `tubetk`, within the traced region and over the whole head.

python benchmarks/whole_head.py [--data FOLDER] [--method tracer]
"""

import argparse
from pathlib import Path

import numpy as np

from centerbench import load_method
from centerbench.core import harmonic_mean
from centerbench.datasets.tubetk import TubeTK
from centerbench.geometry import CurvePair, length_overlap, within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="Your copy of the data. By default it is downloaded.")
    parser.add_argument("--method", default="tracer")
    given = parser.parse_args()
    method, scores = load_method(given.method), []
    for case in TubeTK(given.data).cases("validation"):
        line, grid = method(case.image), case.image.grid
        pairs = (
            CurvePair.of(within(line, region), within(case.reference, region), grid.spacing.max(), grid)
            for region in (case.region, None)
        )
        scores.append([harmonic_mean(*length_overlap(pair)) for pair in pairs])
    inside, whole = np.mean(scores, axis=0)
    print(f"Length F1 on {len(scores)} scans: {inside:.3f} in the region, {whole:.3f} over the whole head")


if __name__ == "__main__":
    main()
