import os
from pathlib import Path

SHAPE = (12, 9, 8)


def note(event, volume=None):
    """Record what ran, in any process. The warm-up's tube has another shape and is left out."""
    if volume is None or volume.array.shape == SHAPE:
        with Path(os.environ["TOY_CALLS"]).open("a") as file:
            file.write(f"{event}\n")
