import os
import random
import signal
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

# Deliberately without a `__main__` guard, and with no metrics or figures, which are slow to start.
SCRIPT = """
import sys, centerbench
from centerbench.runner import running
running.load_families = lambda registry: []
running.plan(sys.argv[1], "bars:count=8", running.RunOptions(plugins="toys", out="out")).execute()
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start(methods):
    Path("script.py").write_text(SCRIPT)
    root = str(Path(__file__).parents[2])
    return psutil.Popen([sys.executable, "script.py", methods], env=os.environ | {"PYTHONPATH": root})


def test_each_fault_is_one_case_s_status_and_the_run_goes_on(run, calls):
    expected = {"raise": "error", "exit": "error", "type": "error", "segfault": "crashed", "warm_up": "ok"}
    methods = [f"faulty:fault={fault}" for fault in (*expected, "hungry")]
    scores = run(methods, jobs=1).scores.set_index(["method", "case"])
    assert [scores["status"][method, "bar1"] for method in methods] == [*expected.values(), "ok"]
    assert (scores.drop("bar1", level="case")["f1_r1"] == 1).all()
    failed = scores[scores["status"] != "ok"]
    assert (failed["f1_r1"] == 0).all()
    assert (failed["betti0_error"] == float("inf")).all()
    assert failed["betti0"].isna().all()
    assert 95 < scores["peak_rss_mb"]["faulty:fault=hungry", "bar1"] < 130
    assert scores["peak_rss_mb"]["faulty:fault=hungry", "bar2"] < 30

    def log(fault):
        return next(Path("out/logs").glob(f"*={fault}*/bar1.log")).read_text()

    assert "ZeroDivisionError: no vessels" in log("raise")
    assert "returned a Mask" in log("type")
    assert all(text in log("segfault") for text in ("last words", "Segmentation fault", "faulty.py"))


@pytest.mark.parametrize(
    ("fault", "status", "limit"),
    [("hang", "timeout", {"timeout": 2}), ("memory", "out_of_memory", {"memory": 0.3})],
)
def test_a_limit_stops_a_method_and_its_verdict_is_kept(run, calls, monkeypatch, fault, status, limit):
    monkeypatch.setattr("centerbench.runner.running.load_families", lambda registry: [])
    assert run(f"faulty:fault={fault}", jobs=1, **limit).scores["status"].tolist() == ["ok", status, "ok"]
    for pid in (int(event.split()[1]) for event in calls() if event.startswith("child")):
        wait_for(lambda pid=pid: not (psutil.pid_exists(pid) and alive(psutil.Process(pid))))
    run(f"faulty:fault={fault}", jobs=1, **limit)
    assert not calls()


def test_parallel_jobs_give_the_same_predictions_and_are_marked(run, monkeypatch):
    monkeypatch.setattr("centerbench.runner.running.load_families", lambda registry: [])
    alone, together = run("cut+line"), run("cut+line", jobs=2, threads=1, out="other")
    for case in alone.cases:
        assert (
            alone.prediction("cut+line", case.id).points == together.prediction("cut+line", case.id).points
        ).all()
    assert (alone.methods[0].timed_alone, together.methods[0].timed_alone) == (True, False)
    assert together.methods[0].hardware.endswith(", 1 thread")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_process_or_scratch_file_outlives_the_run(toys, monkeypatch, how):
    (scratch := toys.parent / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = start("faulty:fault=hang")
    wait_for(lambda: "child" in Path("calls").read_text())
    family = command.children(recursive=True)
    assert "sleep" in {process.name() for process in family}
    command.send_signal(how)
    command.wait(60)
    wait_for(lambda: not any(map(alive, family)) and not any(scratch.glob("centerbench-*")))


def test_a_run_killed_at_random_moments_resumes_to_the_same_scores(run, calls):
    methods, chance = "cut:pause=0.03+line,line:shift=0,0,2", random.Random(0)
    for stored in (2, 6, 10):
        command = start(methods)
        wait_for(lambda stored=stored: len(list(Path("out").glob("store/predictions/[!.]*"))) >= stored)
        time.sleep(chance.uniform(0, 0.05))
        command.kill()
        command.wait(60)
    calls()
    resumed = run(methods, "bars:count=8").scores
    assert calls()["line"] <= 6
    undisturbed, cost = run(methods, "bars:count=8", out="other").scores, ["seconds", "peak_rss_mb"]
    pd.testing.assert_frame_equal(resumed.drop(columns=cost), undisturbed.drop(columns=cost))


def test_a_full_disk_is_no_verdict_on_the_method(run, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("centerbench.runner.jobs.pack", full)
        run("line")
    assert (run("line").scores["status"] == "ok").all()


def test_two_runs_share_a_folder(run, calls):
    commands = [start("line,cut"), start("line,cut+line")]
    assert [command.wait(120) for command in commands] == [0, 0]
    calls()
    scores = run("line,cut,cut+line", "bars:count=8").scores
    assert set(calls()) == {"load"}
    assert scores["f1_r1"].sum() == 16
