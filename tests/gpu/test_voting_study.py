import pandas as pd
import pytest

import centerbench


def test_the_study_on_cuda_records_the_card_and_scores_as_on_the_cpu(tmp_path):
    import torch

    options = {"samples": [1, 10], "cases": 2, "jobs": 0, "literal_loop": False, "out": tmp_path}
    on_cpu = centerbench.voting(**options).summary
    cases = centerbench.voting(**options, device="cuda").results.scores
    on_gpu = pd.read_csv(tmp_path / "voting.csv")

    assert (on_gpu["device"] == "cuda").all()
    assert on_gpu["hardware"].str.startswith(torch.cuda.get_device_name()).all()
    assert (on_gpu["peak_gpu_mb"] > 0).all()
    phases = cases[["encoding_seconds", "sampling_seconds", "voting_seconds"]]
    assert (phases > 0).all(axis=None)
    assert (phases.sum(axis=1) <= cases["seconds"]).all()
    # Lower precision sends some rows to other voxels, much as another seed would.
    assert on_gpu["f1_r1"].tolist() == pytest.approx(on_cpu["f1_r1"].tolist(), abs=0.05)
