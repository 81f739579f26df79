"""Applying one method to files, with the records that let a folder resume and protect what it holds."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from centerbench.core.centerline import Centerline
from centerbench.core.errors import InputError
from centerbench.core.volume import Grid, Volume
from centerbench.io import centerlines, read_mask, read_volume, volume_files, volumes
from centerbench.io.fingerprints import revision
from centerbench.io.paths import extension, some, stem
from centerbench.io.settings import Settings
from centerbench.runner.extraction.measures import measures
from centerbench.runner.prediction.chains import chains
from centerbench.runner.prediction.entries import Entry
from centerbench.runner.prediction.jobs import pack
from centerbench.runner.progress import progress_bars
from centerbench.runner.workers.limits import Limits
from centerbench.runner.workers.pool import Worker, Workers, main_process
from centerbench.store.archive import digest, read_record, write_archive
from centerbench.store.folder import Store

logger = logging.getLogger(__name__)
TABLE = "measurements.csv"
RECORDS = ".centerbench"
Line = dict[str, Any]


@dataclass(frozen=True)
class Extraction:
    entry: Entry
    settings: Settings
    cut_loops: bool

    def file(self, source: Path, target: Path, overwrite: bool, limits: Limits) -> Line:
        self._check_target(source, target)
        if target.exists() and not overwrite:
            raise InputError(f"{target} exists: choose another --out, or add --overwrite")
        with Workers(limits) as workers, workers.lend() as worker:
            line, _ = self._apply(worker, source, target)
        if line["status"] != "ok":
            raise InputError(f"{source}: {line['status']} ({line['problem']}), so nothing was written")
        return line

    def folder(self, source: Path, out: Path, ending: str, overwrite: bool, limits: Limits) -> list[Line]:
        files = {
            case: path for case, path in volume_files(source).items() if case not in self.settings.exclude
        }
        if not files:
            inner = source / f"{self.entry.info.takes}s"
            raise InputError(
                f"{source} holds no volumes: name {inner if inner.is_dir() else 'a folder of them'}"
            )
        if extension(out) in (*centerlines.WRITABLE, *volumes.WRITABLE) and not out.is_dir():
            raise InputError(f"{source} is a folder, so --out must be one too: pick the format with --format")
        targets = {case: out / f"{case}{ending}" for case in files}
        records = {case: out / RECORDS / f"{target.name}.npz" for case, target in targets.items()}
        keys = {
            case: digest(self.entry.key, self._how(path), self.cut_loops, revision(path))
            for case, path in files.items()
        }
        lines, foreign = {}, []
        for case, target in targets.items():
            self._check_target(files[case], target)
            if target.exists():
                record = read_record(records[case]) or {}
                # A record with no line is from a run that stopped just as it wrote this file.
                if record.get("key") != keys[case] or record.get("written") not in (None, digest(target)):
                    foreign.append(target.name)
                elif record["written"]:
                    lines[case] = record["line"]
        if (out / TABLE).exists() and not (out / RECORDS).is_dir():
            foreign.append(TABLE)
        if foreign and not overwrite:
            raise InputError(
                f"{out} already holds {some(foreign)}, made in another way or edited since: "
                "choose another --out, or add --overwrite"
            )

        (out / RECORDS).mkdir(parents=True, exist_ok=True)
        refused = []
        with Workers(limits) as workers, progress_bars() as bars:
            task = bars.add_task(self.entry.info.name, total=len(files), completed=len(lines), detail="")

            def extract_case(worker: Worker, case: str) -> None:
                bars.update(task, detail=case)
                record = partial(_write_record, records[case], keys[case])
                try:
                    lines[case], log = self._apply(worker, files[case], targets[case], record)
                except BadFile as error:  # one bad file among hundreds must not hold up the others
                    refused.append(str(error))
                    lines[case], log = {"case": case, "status": "error", "problem": str(error)}, ""
                if lines[case]["status"] == "ok":
                    record(digest(targets[case]), lines[case])
                elif log:
                    path = Store(out).save_log(self.entry.info.name, case, log)
                    logger.warning(
                        "%s: %s (%s); see %s", case, lines[case]["status"], lines[case]["problem"], path
                    )
                bars.advance(task)

            workers.each(extract_case, [case for case in files if case not in lines])
        table = [lines[case] for case in files]
        _write_table(table, out / TABLE)
        if refused:
            raise InputError(
                f"{refused[0]} ({len(refused)} of {len(files)} files failed so; see {out / TABLE})"
            )
        return table

    def _how(self, source: Path) -> Line:
        """The reader's keyword arguments."""
        how = self.settings.reading_of(stem(source))
        own = {"label": how.label, "ras": how.ras} if self.entry.info.takes == "mask" else {"dark": how.dark}
        return {"spacing": how.spacing, "unit": how.unit, "channel": how.channel, **own}

    def _check_target(self, source: Path, target: Path) -> None:
        known = (*(centerlines.WRITABLE if self.entry.info.gives == "centerline" else ()), *volumes.WRITABLE)
        if extension(target) not in known:
            raise InputError(
                f"{target}: {self.entry.info.name} gives a {self.entry.info.gives}, so the file's name must "
                f"end in one of {', '.join(known)}"
            )
        if target.resolve() == source.resolve():
            raise InputError(f"{target} is the input itself: choose another --out")

    def _apply(
        self, worker: Worker, source: Path, target: Path, claim: Callable[[], None] = lambda: None
    ) -> tuple[Line, str]:
        with chains(worker) as shared:
            with file_work():
                read = read_mask if self.entry.info.takes == "mask" else read_volume
                volume = read(source, **self._how(source))
            grid, parcel = volume.grid, pack(volume, shared.folder / "input")
            del volume
            trace = shared.run(self.entry.steps, parcel)
            line: Line = {"case": stem(source), "status": trace.status, "unit": grid.unit}
            if trace.status != "ok":
                return line | {"problem": trace.problem}, trace.log
            result = trace.outputs[-1].open()
        with file_work():
            line |= measures(result, grid) | {"seconds": trace.seconds}
            claim()
            self._write(result, grid, target)
        return line, trace.log

    def _write(self, result: Centerline | Volume, grid: Grid, target: Path) -> None:
        if isinstance(result, Centerline):
            centerlines.write_centerline(result, target, cut_loops=self.cut_loops, grid=grid)
        else:
            volumes.write_volume(result, target)


class BadFile(InputError):
    """One volume cannot be read, or its result cannot be written."""


@contextmanager
def file_work() -> Iterator[None]:
    with main_process:
        try:
            yield
        except InputError as error:
            raise BadFile(str(error)) from error


def _write_record(path: Path, key: str, written: str | None = None, line: Line | None = None) -> None:
    write_archive(path, {"key": key, "written": written, "line": line})


def _write_table(lines: list[Line], path: Path) -> None:
    import pandas as pd

    from centerbench.report import write_csv

    frame = pd.DataFrame(lines).convert_dtypes()
    write_csv(frame[sorted(frame, key=lambda column: column == "problem")], path)
