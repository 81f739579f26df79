"""Applying a method to one file, whole or in blocks."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from centerbench.commands.extract.blockwise import Blocks
from centerbench.commands.extract.files import check_target, file_work, write_result
from centerbench.commands.extract.measures import measure_pickled
from centerbench.commands.extract.plausibility import STATUS, last_made_mask, why_not_vessels
from centerbench.core import TIMEOUT, Grid, InputError
from centerbench.io import read_mask, read_volume
from centerbench.io.folders.settings import FolderSettings
from centerbench.io.guards import check_writable
from centerbench.io.paths import stem
from centerbench.runner.prediction.chains import Chains, Trace, chains
from centerbench.runner.prediction.entries import Entry
from centerbench.runner.prediction.jobs import to_pickle
from centerbench.runner.workers.limits import Limits
from centerbench.runner.workers.pool import Worker, Workers
from centerbench.store.outputs import check_new, writing_new

Line = dict[str, Any]
"""A row of `measurements.csv`."""


@dataclass(frozen=True)
class Extraction:
    entry: Entry
    settings: FolderSettings
    cut_loops: bool
    blocks: Blocks

    def reading(self, source: Path) -> dict[str, Any]:
        """The reader's keyword arguments."""
        how = self.settings.reading_of(stem(source))
        own = {"label": how.label, "ras": how.ras} if self.entry.info.takes == "mask" else {"dark": how.dark}
        return {"spacing": how.spacing, "unit": how.unit, "channel": how.channel, **own}

    def apply(
        self, worker: Worker, source: Path, target: Path, writing: AbstractContextManager[Path]
    ) -> tuple[Line, str]:
        """The volume's line, and what the method printed. `writing` gives the place for `target`."""
        reading = self.reading(source)
        with file_work():
            check_writable(target)
            grid = self.blocks.grid_for(source, reading, target, worker.limits.memory_bytes)
        in_blocks = grid is not None
        with chains(worker) as shared:
            if grid:
                trace, doubt = self.blocks.run(shared, source, reading, grid)
            else:
                grid, trace = self._run_whole(shared, source, reading)
                doubt = self._doubt(trace)
            line: Line = {"case": stem(source), "status": trace.status, "unit": grid.unit}
            if trace.status != "ok":
                return line | {"problem": trace.problem}, trace.log
            with file_work(), writing as place:
                write_result(trace.outputs[-1].open(), grid, place, self.cut_loops, costly=in_blocks)
            if doubt:
                return line | {"status": STATUS, "problem": doubt}, trace.log
            # The worker has numba loaded, and works beside the others.
            gives, timeout = self.entry.info.gives, max(worker.limits.timeout, TIMEOUT)
            reply = worker.call(measure_pickled, trace.outputs[-1], grid, gives, timeout=timeout)
        if reply.status != "ok":
            problem = f"{target} is written, but was not measured: {reply.problem}"
            return line | {"status": reply.status, "problem": problem}, trace.log + reply.log
        return line | reply.value | {"seconds": trace.seconds}, trace.log

    def _doubt(self, trace: Trace) -> str:
        """Why the last mask that the chain made from an image is none of vessels, if it is not."""
        place = last_made_mask([step.stage for step in self.entry.steps])
        if place is None or trace.status != "ok":
            return ""
        with file_work():
            return why_not_vessels(trace.outputs[place].open())

    def _run_whole(self, shared: Chains, source: Path, reading: dict[str, Any]) -> tuple[Grid, Trace]:
        read = read_mask if self.entry.info.takes == "mask" else read_volume
        with file_work():
            volume = read(source, **reading)
        grid, pickled = volume.grid, to_pickle(volume, shared.folder / "input")
        del volume
        trace = shared.run(self.entry.steps, pickled)
        if trace.status == "out_of_memory":
            trace = replace(trace, problem=f"{trace.problem}; {self.blocks.advice}")
        return grid, trace


def extract_file(job: Extraction, source: Path, target: Path, overwrite: bool, limits: Limits) -> Line:
    check_target(job.entry.info, source, target)
    check_new(target, overwrite)
    with Workers(limits) as workers, workers.lend() as worker:
        line, _ = job.apply(worker, source, target, writing_new(target, overwrite))
    if line["status"] != "ok":
        raise InputError(f"{source}: {line['status']} ({line['problem']})")
    return line
