"""One worker, given code as text."""

from itertools import count
from types import SimpleNamespace

import psutil
import pytest

from centerbench.runner.workers import child, pool
from centerbench.runner.workers.limits import Limits
from centerbench.runner.workers.pool import Workers


@pytest.fixture
def call(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Workers(Limits()) as workers, workers.lend() as worker:
        yield lambda code: worker.call(exec, f"import ctypes, os, sys, time\n{code}", {}, timeout=120)


def test_a_panic_is_an_error_and_a_quiet_exit_is_a_crash(call):
    reply = call("class PanicException(BaseException): ...\nraise PanicException('out of bounds')")
    assert (reply.status, reply.problem) == ("error", "PanicException: out of bounds")
    assert call("os._exit(0)").status == "crashed"
    assert call("").status == "ok"


def test_what_c_prints_is_logged_with_its_own_job(call):
    assert call("ctypes.CDLL(None).puts(b'from C')").log == "from C\n"


def test_a_flood_of_output_is_cut_while_the_job_runs(call):
    reply = call(f"""
print("x" * {pool.FLOOD_BYTES + 1})
while os.fstat(1).st_size != {pool.LOG_BYTES}:
    time.sleep(0.01)
print("last words")
""")
    assert (reply.status, len(reply.log)) == ("ok", pool.LOG_BYTES)
    assert reply.log.endswith("xx\nlast words\n")


def test_a_job_may_have_a_pool_for_functions_that_no_new_process_could_import(call):
    reply = call("""
import multiprocessing
def double(x): return 2 * x
sys.modules["plugin"] = plugin = type(sys)("plugin")
plugin.double, double.__module__ = double, "plugin"
with multiprocessing.Pool(1) as helpers:
    print(helpers.map(double, [4]))
""")
    assert reply.log == "[8]\n"


def test_the_time_for_which_a_run_was_suspended_is_no_timeout(call, monkeypatch):
    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=count(step=3600).__next__))
    assert call("time.sleep(0.2)").status == "ok"


def test_a_worker_s_threads_are_fixed_before_numpy_loads(monkeypatch):
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.setenv(name, "2")
    code = """
import numpy, threadpoolctl
assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
"""
    with Workers(Limits(threads=1)) as workers, workers.lend() as worker:
        assert worker.call(exec, code, {}, timeout=120).status == "ok"


def test_memory_that_forked_children_share_counts_once():
    code = """
import os, time
held = b"x" * 100_000_000
for _ in range(3):
    if not os.fork():
        time.sleep(600)
time.sleep(1.5)
"""
    with Workers(Limits(memory=0.3)) as workers, workers.lend() as worker:
        assert worker.call(exec, code, {}, timeout=120).status == "ok"
        growing = code.replace("time.sleep(600)", "own = held + b'y'; time.sleep(600)").replace("1.5", "600")
        assert worker.call(exec, growing, {}, timeout=120).status == "out_of_memory"


def test_peak_memory_is_the_present_one_where_the_kernel_keeps_none(monkeypatch):
    monkeypatch.setattr(child.Path, "read_text", lambda path: "VmRSS:\t1000 kB\n")
    assert child.peak() == pytest.approx(psutil.Process().memory_info().rss, rel=0.1)
