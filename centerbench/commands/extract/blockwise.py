"""`extract` on volumes that are too large to load: when to go block by block, and the job that does."""

import logging
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any

from centerbench.blocks import BlockVolume
from centerbench.blocks.files import copied, write_zarr
from centerbench.blocks.volume import VOXEL_BYTES, is_blockwise
from centerbench.blocks.workspace import Workspace
from centerbench.commands.extract.files import BadFile, ZarrResult
from centerbench.commands.extract.plausibility import last_made_mask, why_not_vessels
from centerbench.core import Grid, InputError, Method, require
from centerbench.io import volumes
from centerbench.io.paths import SURFACES, ZARR, extension
from centerbench.io.volumes.parts import open_mask, open_volume
from centerbench.registry.pipelines import signature
from centerbench.registry.plugins import Registry
from centerbench.runner.prediction.chains import Chains, Trace
from centerbench.runner.prediction.entries import Entry, Step
from centerbench.runner.prediction.jobs import Pickled, apply_stages, to_pickle

logger = logging.getLogger(__name__)
SIDES = (256, 128, 64)
"""The sides of blocks that are chosen from. Larger ones save little, and smaller ones are mostly overlap."""
LEAST_SIDE = 8
WHOLE_BYTES = 3e9
"""Blocks give the same result, so they take over from here however much memory there is."""
_EXTRA = ("dask", "zarr")


@dataclass(frozen=True)
class Blocks:
    """How one method goes through volumes in blocks, where it must or is told to."""

    entry: Entry
    registry: Registry
    side: int | None
    scheduler: str | None
    timeout_grows: bool
    """Whether the time limit counts for each 10⁹ voxels."""

    def __post_init__(self) -> None:
        if self.side is not None and self.side < LEAST_SIDE:
            raise InputError(f"--block must be at least {LEAST_SIDE} voxels, not {self.side}")
        if self._forced and self._obstacle:
            option = "--block" if self.side else "--scheduler"
            raise InputError(f"{option} asks for blocks, but {self._obstacle}")

    @property
    def advice(self) -> str:
        """For a volume that ran out of memory when it was loaded whole."""
        return self._obstacle or f"--block {SIDES[1]} needs less"

    @property
    def _forced(self) -> bool:
        return bool(self.side or self.scheduler)

    @property
    def _obstacle(self) -> str:
        """Why the method cannot run in blocks, if it cannot."""
        if needing := [step.stage.plugin.name for step in self.entry.steps if step.stage.needs_image]:
            return f"{needing[0]} needs the whole image, so it cannot run in blocks: leave it out"
        steps = takewhile(lambda step: step.stage.forms[0] != "centerline", self.entry.steps)
        if unable := [step.stage.plugin.name for step in steps if not _takes_blocks(step)]:
            able = [
                plugin.name if cls.takes_blocks is Method.takes_blocks else f"{plugin.name} (general weights)"
                for plugin, cls in self.registry.load_all("methods").items()
                if (
                    is_blockwise(cls)
                    or signature(plugin, cls)[0] == "centerline"
                    or cls.takes_blocks is not Method.takes_blocks
                )
                and not cls.needs_image
            ]
            return f"{' and '.join(unable)} cannot run in blocks. These can: {', '.join(sorted(able))}"
        return ""

    def grid_for(self, source: Path, reading: Mapping[str, Any], target: Path, memory: float) -> Grid | None:
        """The volume's grid if it goes in blocks. Refuses what neither way can do."""
        if extension(source) in SURFACES:
            return None
        header = volumes.describe(source)
        voxels = math.prod(header.array.shape[:3])
        stored_bytes = header.array.nbytes if header.chunks else voxels  # loading takes every channel
        if not self._forced and max(voxels * VOXEL_BYTES, stored_bytes) <= min(memory / 2, WHOLE_BYTES):
            return None
        size = f"{source}: its {'×'.join(map(str, header.array.shape[:3]))} voxels"
        if (channels := header.array.size // voxels) > 1:
            size += f" in {channels} channels"
        too_large = f"{size} are too many to load within --memory {memory / 1e9:.3g}"
        fits = 2 * stored_bytes <= memory  # beside a result
        if self._obstacle:
            if fits:
                return None
            raise InputError(f"{too_large}, and {self._obstacle}")
        if fits and not self._forced and not all(map(find_spec, _EXTRA)):
            return None
        for module in _EXTRA:
            require(module, "cluster")
        if not fits and not header.chunks:
            raise InputError(f"{too_large}, and only Zarr and TIFF are read in parts: save it as one of them")
        gives, ending = self.entry.info.gives, extension(target)
        loads_result = ending in volumes.WRITABLE and (ending not in ZARR or gives == "centerline")
        if loads_result and 2 * voxels * (4 if gives == "volume" else 1) > memory:
            remedy = "a graph format such as .obj" if gives == "centerline" else ".ome.zarr"
            raise InputError(f"{too_large}, as writing {target.name} would: use {remedy}")
        return volumes.read_grid(source, spacing=reading["spacing"], unit=reading["unit"])

    def run(self, shared: Chains, source: Path, reading: Mapping[str, Any], grid: Grid) -> tuple[Trace, str]:
        """The trace, which ends in a `Centerline` or a `ZarrResult`, and any doubt about its mask."""
        limits = shared.worker.limits
        roomy = (side for side in SIDES if 8 * VOXEL_BYTES * side**3 <= limits.memory_bytes)
        side = self.side or next(roomy, SIDES[-1])
        timeout = limits.timeout * (max(1, math.prod(grid.shape) / 1e9) if self.timeout_grows else 1)
        logger.warning("%s: working in blocks of %d³ voxels", source, side)
        workspace = Workspace(shared.folder / "blocks", side, limits.memory_bytes, limits.thread_count)
        arguments = self.entry.steps, source, reading, workspace, self.scheduler, shared.folder
        # The worker ends here, so that it cannot write into the folder while that is removed.
        with closing(shared.worker) as worker:
            started = time.perf_counter()
            reply = worker.call(run_blocks, *arguments, timeout=timeout)
            seconds = time.perf_counter() - started
        if reply.bad_input:
            raise BadFile(f"{source}: {reply.problem.removeprefix(f'{source}: ')}")
        if reply.status == "timeout":
            reply = replace(reply, problem=f"stopped after {timeout:.4g} s: give a larger --timeout")
        outputs, doubt = ((reply.value[0],), reply.value[1]) if reply.status == "ok" else ((), "")
        return Trace(outputs, reply.status, seconds, problem=reply.problem, log=reply.log), doubt


def _takes_blocks(step: Step) -> bool:
    return is_blockwise(step.stage.method) or step.stage.method.takes_blocks(step.context)


def run_blocks(
    steps: Sequence[Step],
    source: Path,
    reading: Mapping[str, Any],
    workspace: Workspace,
    scheduler: str | None,
    folder: Path,
) -> tuple[Pickled, str]:
    """The job of the worker, which leaves its result in `folder`, and says if its mask is none of vessels."""
    stages = [step.stage for step in steps]
    methods = [(step.stage.method, step.context) for step in steps]
    functions = [method.in_blocks if is_blockwise(method) else method.setup(c) for method, c in methods]
    open_file = open_mask if stages[0].forms[0] == "mask" else open_volume
    try:
        with _on_cluster(workspace, scheduler) if scheduler else nullcontext(workspace) as workspace:
            value: Any = copied(open_file(source, **reading), workspace)
            doubt, done = "", 0
            if (place := last_made_mask(stages)) is not None:
                done = place + 1
                value = apply_stages(stages[:done], functions[:done], value)
                doubt = why_not_vessels(value)
            value = apply_stages(stages[done:], functions[done:], value)
        if isinstance(value, BlockVolume):
            value = ZarrResult(folder / "voxels", write_zarr(value, folder / "voxels"))
        return to_pickle(value, folder / "result"), doubt
    except OSError as error:
        raise InputError(
            f"its scratch data cannot be kept in {workspace.folder} ({error.strerror}): "
            "set TMPDIR to a folder with more room"
        ) from error


@contextmanager
def _on_cluster(workspace: Workspace, scheduler: str) -> Iterator[Workspace]:
    from centerbench.runner.cluster.client import connected

    with connected(scheduler) as client:
        home = workspace.folder.parent
        if blind := [address for address, seen in client.run(os.path.isdir, home).items() if not seen]:
            raise InputError(
                f"the Dask worker {blind[0]} cannot see {home}: set TMPDIR to a folder that machines share"
            )
        yield replace(workspace, threads=sum(client.nthreads().values()), client=client)
