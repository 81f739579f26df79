"""What a row of the table is, and how it is timed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from subprocess import DEVNULL, PIPE
from tempfile import mkdtemp

import psutil

from centerbench.runner.workers.child import peak, reset_peak

ROOT = Path(__file__).parents[3]
REHEARSAL = 0.2
"""The scale of the untimed call that imports libraries and loads kernels."""
SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Job:
    """`prepare(*arguments, scale)` does the untimed work, and returns a function or a `Command` to time."""

    prepare: Callable
    arguments: tuple = ()
    rehearse: bool = True


@dataclass(frozen=True)
class Row:
    name: str
    input: str
    job: Job | str
    """Or the reason why it cannot run."""
    baselines: Mapping[str, Job] = field(default_factory=dict)
    scales: tuple[int, ...] = (1, 10)
    limit: float | None = None
    """The wall seconds within which it is meant to end."""


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float
    mb: float
    note: str = ""


class Failed(Exception):
    pass


class Command:
    """A call of `centerbench`, in a process of its own."""

    def __init__(self, *words, program=("-m", "benchmarks")):
        self.words, self.env = [sys.executable, *program, *map(str, words)], dict(os.environ)

    def timing(self, timeout):
        """Its memory is the most that all its processes held together, at any of the samples."""
        cpu, start, most, printed = _children_cpu(), time.perf_counter(), 0, None
        with subprocess.Popen(self.words, env=self.env, stdout=DEVNULL, stderr=PIPE, text=True) as child:
            head = psutil.Process(child.pid)
            while printed is None:
                if time.perf_counter() - start > timeout:
                    child.kill()  # its workers end with it
                    raise Failed(f"stopped at the limit of --timeout {timeout:g}")
                with suppress(psutil.Error):
                    most = max(most, sum(p.memory_info().rss for p in [head, *head.children(recursive=True)]))
                with suppress(subprocess.TimeoutExpired):
                    printed = child.communicate(timeout=SAMPLE_SECONDS)[1]
        if child.returncode:
            raise Failed(printed.strip().rpartition("\n")[2] or f"status {child.returncode}")
        return Timing(_children_cpu() - cpu, time.perf_counter() - start, most / 1e6)


def command(prepare, *arguments):
    """A job with no rehearsal, since a new process would keep nothing of it."""
    return Job(prepare, arguments, rehearse=False)


def scratch():
    """An empty folder, which is removed with the worker's."""
    return Path(mkdtemp())


def take(worker, job, scale):
    """Time a job once, or again if it had to compile a kernel. Raises `Failed`."""
    timeout = worker.limits.timeout

    def once(size):
        reply = worker.call(_time, job, size, timeout=timeout)
        if reply.status != "ok":
            raise Failed(reply.problem)
        # A command runs from here, since watching a worker's children would take time from them.
        return reply.value.timing(timeout) if isinstance(reply.value, Command) else reply.value

    if job.rehearse and job not in worker.prepared:
        once(REHEARSAL)
        worker.prepared.add(job)
    kernels, timing = _kernels(), once(scale)
    return timing if kernels == _kernels() else once(scale)


def _kernels():
    """When each of numba's index files was last written."""
    homes = "centerbench", "methods", "metrics", "datasets"
    return {path: path.stat().st_mtime_ns for home in homes for path in (ROOT / home).rglob("*.nbi")}


def _time(job, scale):
    """A function's memory is what it adds to the worker's. If it returns text, that is the row's note."""
    call = job.prepare(*job.arguments, scale)
    if isinstance(call, Command):
        return call
    resting = reset_peak()
    cpu, wall = time.process_time() + _children_cpu(), time.perf_counter()
    answer = call()
    cpu, wall = time.process_time() + _children_cpu() - cpu, time.perf_counter() - wall
    return Timing(cpu, wall, (peak() - resting) / 1e6, answer if isinstance(answer, str) else "")


def _children_cpu():
    return sum(getrusage(RUSAGE_CHILDREN)[:2])
