import ctypes
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from centerbench import Centerline, Mask, Method

from ._shared import SHAPE, note

KEPT = []


@dataclass(frozen=True)
class Faulty(Method[Mask, Centerline]):
    """Goes wrong on the second case."""

    fault: Literal[
        "raise", "exit", "segfault", "hang", "memory", "type", "warm_up", "hungry", "leak", "once"
    ] = "raise"

    def __call__(self, mask):
        if mask.array.shape != SHAPE:
            return ctypes.string_at(0) if self.fault == "warm_up" else Centerline()
        note("faulty")
        if mask.array[:, 2].any():
            print("last words")
            match self.fault:
                case "raise":
                    raise ZeroDivisionError(os.fsdecode(b"no vessels in caf\xe9.tif"))
                case "exit":
                    sys.exit(3)
                case "segfault":
                    ctypes.string_at(0)
                case "hang":
                    tempfile.mkdtemp()
                    for apart in (False, True):
                        child = subprocess.Popen(["sleep", "600"], start_new_session=apart)
                        note(f"child {child.pid}")
                    ctypes.PyDLL(None).sleep(600)  # holds the GIL
                case "memory":
                    held = np.ones(400_000_000, np.uint8)
                    time.sleep(600 * held[0].item())
                case "hungry":
                    np.ones(100_000_000, np.uint8)
                case "leak":
                    KEPT.append(np.ones(190_000_000, np.uint8))
                case "once" if not Path("stuck").exists():
                    Path("pid").write_text(str(os.getpid()))
                    Path("pid").rename("stuck")
                    time.sleep(600)
                case "type":
                    return mask
        return Centerline(mask.grid.to_world(np.argwhere(mask.array)[[0, -1]]), [[0, 1]])
