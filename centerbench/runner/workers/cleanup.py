"""Seeing to it that no process and no scratch file outlasts a command, however that ends."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import psutil

SEARCH_SECONDS = 0.5
"""Finding children reads every process of the machine, so it is done only this often."""
WEIGHING_SHARE = 0.01
"""Of a core, for telling a child's own pages from shared ones, which reads its whole page table."""


class ProcessTree:
    """A worker, which leads a process group, and every process that it starts."""

    def __init__(self, pid: int) -> None:
        self._head, self._stack = psutil.Process(pid), ExitStack()
        self._others: set[psutil.Process] = set()
        self._shared: dict[psutil.Process, int] = {}
        self._weigh_at = 0.0
        script = "while read line; do groups=$line; done; kill -s KILL -- $groups"
        self._guard = self._stack.enter_context(_guard(script))
        self._search()

    @property
    def alive(self) -> bool:
        try:
            return self._head.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def memory(self, limit: float) -> int:
        """Resident bytes. Pages that forked children share with the worker count once.

        How much a child shares is read anew only now and then, unless the total may be past `limit`.
        """
        if (now := time.monotonic()) - self._searched > SEARCH_SECONDS:
            self._search()
        resident = {}
        for member in (self._head, *self._others):
            with suppress(psutil.Error):
                resident[member] = member.memory_info().rss
        if now > self._weigh_at or sum(resident.values()) > limit:
            self._shared, self._weigh_at = {self._head: 0}, now
        started = time.thread_time()
        for member in resident.keys() - self._shared.keys():
            with suppress(psutil.Error):
                own = member.memory_full_info().uss
                self._shared[member] = resident[member] - own
        self._weigh_at += (time.thread_time() - started) / WEIGHING_SHARE
        return sum(max(0, size - self._shared.get(member, size)) for member, size in resident.items())

    def end(self) -> None:
        self._search()
        for member in (self._head, *self._others):
            with suppress(psutil.Error):
                member.kill()
        self._stack.close()

    def _search(self) -> None:
        """Find the members, and tell the guard their groups, since some may have left the worker's."""
        with suppress(psutil.Error):
            self._others.update(self._head.children(recursive=True))
        self._others = {member for member in self._others if member.is_running()}
        self._searched = time.monotonic()
        groups = {self._head.pid}
        for member in self._others if os.name == "posix" else ():
            with suppress(OSError):
                groups.add(os.getpgid(member.pid))
        with suppress(BrokenPipeError):  # the guard was killed along with the rest of a cluster's job
            self._guard.write(" ".join(f"-{group}" for group in groups).encode() + b"\n")


@contextmanager
def scratch_folder(within: Path | None = None) -> Iterator[Path]:
    """A temporary folder that is removed even if this process is killed."""
    prefix = ".running-" if within else "centerbench-"
    with TemporaryDirectory(prefix=prefix, dir=within) as name, _guard('read _; rm -rf "$0"', name):
        yield Path(name).absolute()


@contextmanager
def _guard(script: str, *arguments: str) -> Iterator[IO[bytes]]:
    """The input of a shell script. It closes when the block ends or this process dies, even by SIGKILL."""
    if os.name != "posix":
        yield BytesIO()
        return
    command = ["/bin/sh", "-c", script, *arguments]
    with subprocess.Popen(
        command, 0, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as shell:
        assert shell.stdin
        yield shell.stdin
