"""A bare CUDA image lacks the libraries for files, other methods and worker processes."""

import subprocess
import sys

import pandas as pd

ABSENT = ["nibabel", "SimpleITK", "kimimaro", "pebble", "segmentation_models_pytorch_3d"]
SCRIPT = f"""
import sys

sys.modules.update(dict.fromkeys({ABSENT}))  # importing one now fails
import centerbench
from centerbench.datasets import coronary

coronary.SEEDS.update(train=range(1000, 1002), validation=range(2000, 2001))
task = "vesselformer,vesselfusion", "coronary:shape=32,32,32"
centerbench.train(*task, out="weights", minutes=0.001)
centerbench.run(*task, weights="weights", out="results", cases=1, jobs=0)
"""


def test_the_graph_and_diffusion_methods_train_and_run_without_them(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    scores = pd.read_csv(tmp_path / "results" / "scores.csv")
    assert dict(zip(scores["method"], scores["status"], strict=True)) == {
        "vesselformer": "ok",
        "vesselfusion": "ok",
    }
