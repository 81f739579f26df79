from dataclasses import replace

import numpy as np
import pytest
import torch
from tube_cases import GRID, clocks, interrupt_after, job, tube_case

from centerbench import Context, Mask
from centerbench.learning import training
from centerbench.methods.unet import Unet
from centerbench.methods.unet_mask import UnetMask
from centerbench.methods.vesselformer import VesselFormer
from centerbench.metrics.points import point_scores


@pytest.fixture(autouse=True)
def one_second_a_step(monkeypatch):
    monkeypatch.setattr(training, "time", clocks())


@pytest.fixture
def method(request):
    if isinstance(request.param, Unet):
        pytest.importorskip("segmentation_models_pytorch_3d")
    return request.param


def score(answer, case):
    if isinstance(answer, Mask):
        return 2 * (answer.array & case.mask.array).sum() / (answer.array.sum() + case.mask.array.sum())
    return point_scores(answer, case.reference, GRID)["f1_r2"]


@pytest.mark.parametrize("method", [Unet(), UnetMask(), VesselFormer()], indirect=True, ids=repr)
def test_a_resumed_training_learns_and_its_weights_serve_on_both_devices(method, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 50)
    with pytest.raises(KeyboardInterrupt):
        method.train(job(tmp_path, 200, device="cuda", progress=interrupt_after(0.3)))
    assert method.train(job(tmp_path, 200, device="cuda")).steps == 200
    unseen = [tube_case(seed) for seed in range(50, 54)]
    on_gpu, on_cpu = (
        np.mean([score(apply(case.image), case) for case in unseen])
        for apply in (method.setup(Context(device, weights=tmp_path)) for device in ("cuda", "cpu"))
    )
    assert on_gpu > 0.8
    assert on_cpu == pytest.approx(on_gpu, abs=0.05)


@pytest.mark.parametrize("method", [Unet(), VesselFormer(), VesselFormer("learned")], indirect=True, ids=repr)
def test_the_paper_preset_steps_in_bf16_and_validates_in_float32(method, tmp_path):
    seen = set()

    def build(preset):
        network = method.network(preset)
        first = next(module for module in network.modules() if isinstance(module, torch.nn.Conv3d))
        first.register_forward_hook(lambda module, _, output: seen.add((module.training, output.dtype)))
        return network

    task = replace(job(tmp_path, 2), device="cuda", preset="paper")
    assert training.train(method.weights_name(), build, task).steps == 2
    stepping = torch.bfloat16 if torch.cuda.get_device_capability() >= (8, 0) else torch.float32
    assert seen == {(True, stepping), (False, torch.float32)}
    assert method.setup(Context("cuda", weights=tmp_path))(tube_case(50).image).unit == "µm"
