"""Warm worker processes, in which an exception, a crash, a hang or a memory blow-up is only a status."""

import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Lock
from types import ModuleType
from typing import Any, TypeVar

import psutil
from pebble import ProcessExpired, ProcessPool

from centerbench.core.errors import InputError
from centerbench.runner import process
from centerbench.runner.options import check_positive
from centerbench.runner.process import Reply

T = TypeVar("T")
POLL_SECONDS = 0.05
LOG_BYTES = 200_000


@dataclass(frozen=True)
class Limits:
    """What each method may use on one case. With no `jobs`, methods run in this process, unlimited."""

    timeout: float = 600.0
    memory: float | None = None
    jobs: int = 1
    threads: int | None = None

    def __post_init__(self) -> None:
        check_positive(timeout=self.timeout, memory=self.memory, threads=self.threads)
        if self.jobs < 0:
            raise InputError(f"--jobs must be 0 or more, not {self.jobs}")

    @property
    def memory_bytes(self) -> float:
        return 1e9 * self.memory if self.memory else 0.8 * psutil.virtual_memory().total / max(1, self.jobs)

    @property
    def thread_count(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.threads or max(1, cores // max(1, self.jobs))

    def hardware(self, device: str) -> str:
        name = platform.processor() or platform.machine()
        with suppress(OSError, IndexError):
            name = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
        if device != "cpu":
            import torch

            name = f"{torch.cuda.get_device_name(device) if device.startswith('cuda') else device}, {name}"
        threads = f"{self.thread_count} thread{'s' * (self.thread_count > 1)}"
        return f"{name}, {threads if self.jobs else 'threads not fixed'}"

    def __str__(self) -> str:
        return f"{self.timeout:g} s, {self.memory_bytes / 1e9:.3g} GB"


class Worker:
    """One process at a time, started on first use and replaced when it dies."""

    def __init__(self, limits: Limits, folder: Path, stopping: Event) -> None:
        self.limits, self.folder = limits, folder
        self._prepared: set[Hashable] = set()
        self.unusable: dict[Hashable, Reply] = {}
        """The set-ups and warm-ups that failed, so that they are not tried for every case."""
        self._log, self._stopping = folder / "log", stopping
        self._running: tuple[ProcessPool, psutil.Process] | None = None

    @property
    def prepared(self) -> set[Hashable]:
        """What the present process has set up and warmed."""
        self._bury()
        return self._prepared

    def call(self, job: Callable[..., Any], *arguments: Any, timeout: float) -> Reply:
        if not self.limits.jobs:
            return process.attempt(job, arguments)
        self._bury()
        pool, child = self._running = self._running or self._start()
        self._log.write_bytes(b"")
        reply = self._watch(pool.schedule(process.attempt, (job, arguments), timeout=timeout), child)
        if reply.status not in ("ok", "error"):
            self.close()
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - LOG_BYTES))
            printed = file.read().decode(errors="replace")
        return replace(reply, log=printed + (reply.log or reply.problem))

    def close(self) -> None:
        if self._running:
            (pool, child), self._running = self._running, None
            pool.stop()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL) if os.name == "posix" else child.kill()
            pool.join()
        self._prepared.clear()

    def _bury(self) -> None:
        """Notice a process that was killed between two jobs."""
        with suppress(psutil.NoSuchProcess):
            if not self._running or self._running[1].status() != psutil.STATUS_ZOMBIE:
                return
        self.close()

    def _start(self) -> tuple[ProcessPool, psutil.Process]:
        arguments = (self.limits.thread_count, self._log)
        pool = ProcessPool(1, initializer=process.start, initargs=arguments, context=_Context())
        return pool, psutil.Process(pool.schedule(os.getpid).result())

    def _watch(self, future: Future[Reply], child: psutil.Process) -> Reply:
        most, family, searched = 0, [child], time.monotonic()
        limit = self.limits.memory_bytes
        while not wait([future], POLL_SECONDS).done:
            if self._stopping.is_set():
                raise KeyboardInterrupt
            with suppress(psutil.Error):
                # Finding children reads every process of the machine, so it is done less often.
                if time.monotonic() - searched > 10 * POLL_SECONDS:
                    family, searched = [child, *child.children(recursive=True)], time.monotonic()
                most = max(most, sum(member.memory_info().rss for member in family if member.is_running()))
            if most > limit:
                return self.over_memory(most)
        try:
            return replace(future.result(), sampled_rss=most)
        except TimeoutError:
            return Reply("timeout", problem=f"stopped at the limit of --timeout {self.limits.timeout:g}")
        except BrokenExecutor:
            return Reply("crashed", problem="the worker process ended before it took the job")
        except ProcessExpired as error:
            cause = signal.strsignal(-error.exitcode) if error.exitcode < 0 else f"status {error.exitcode}"
            return Reply("crashed", problem=f"the worker process ended: {cause}")

    def over_memory(self, used: int) -> Reply:
        problem = f"used {used / 1e9:.2f} GB, past the limit of --memory {self.limits.memory_bytes / 1e9:.3g}"
        return Reply("out_of_memory", problem=problem, log=problem)


class Workers:
    """The workers of one command. Leaving the `with` block ends them and removes their files."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._stopping, self._stack = Event(), ExitStack()

    def __enter__(self) -> "Workers":
        self.folder = self._stack.enter_context(_scratch_folder())
        if self.limits.jobs and os.name == "posix":
            _start_tracker()
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for index in range(max(1, self.limits.jobs)):
            (self.folder / str(index)).mkdir()
            worker = Worker(self.limits, self.folder / str(index), self._stopping)
            self._stack.callback(worker.close)
            self._idle.put(worker)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def each(self, task: Callable[[Worker, T], None], items: Sequence[T]) -> None:
        """Call `task` for every item, with a worker to itself. The first exception stops them all."""

        def lend(item: T) -> None:
            worker = self._idle.get()
            try:
                task(worker, item)
            finally:
                self._idle.put(worker)

        if self.limits.jobs <= 1:
            for item in items:
                lend(item)
            return
        with ThreadPoolExecutor(self.limits.jobs) as threads:
            try:
                for future in as_completed([threads.submit(lend, item) for item in items]):
                    future.result()
            except BaseException:
                self._stopping.set()
                threads.shutdown(cancel_futures=True)
                raise


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A temporary folder, which a guard process removes if this one is killed."""
    with TemporaryDirectory(prefix="centerbench-") as name, ExitStack() as stack:
        if os.name == "posix":
            command = ["/bin/sh", "-c", 'read _ || rm -rf "$0"', name]
            guard = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            stack.callback(guard.communicate, b"\n")
        yield Path(name)


def _start_tracker() -> None:
    """Workers end by a signal. Python's tracker frees their semaphores, and need not warn of doing so."""
    sys.warnoptions.append("ignore:resource_tracker")
    try:
        resource_tracker.ensure_running()
    finally:
        sys.warnoptions.pop()


class _Process(SpawnProcess):
    """Starts without importing the caller's script again, which so needs no `__main__` guard."""

    _hiding = Lock()

    def start(self) -> None:
        with self._hiding:
            script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script


class _Context(SpawnContext):
    Process = _Process
