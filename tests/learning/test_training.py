import json
import resource
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from tube_cases import GRID, clocks, interrupt_after, job, tube_case

import centerbench
from centerbench import Centerline, Context, InputError, Mask, Volume
from centerbench.contract.checks import broken_checks
from centerbench.contract.methods import CHECKS, MethodUnderTest
from centerbench.learning import (
    CenterlineNetwork,
    MaskNetwork,
    Preprocessing,
    Schedule,
    TrainingExample,
    pool,
    read_header,
    read_tensors,
    training,
    write_weights,
)
from centerbench.learning.optimizer import optimizer_for
from centerbench.learning.validation import Validation
from centerbench.learning.weights import fingerprint
from centerbench.methods.tracer import Tracer, general_network
from centerbench.methods.unet import Unet
from centerbench.methods.unet_mask import UnetMask
from centerbench.methods.unet_mask.network import focal_tversky
from centerbench.methods.vesselformer import VesselFormer
from centerbench.methods.vesselfusion import VesselFusion
from centerbench.metrics.points import point_scores


@pytest.fixture(autouse=True)
def one_second_a_step(monkeypatch):
    """Makes a budget a number of steps, so that these tests do not depend on the machine's speed."""
    monkeypatch.setattr(training, "time", clocks())


@pytest.mark.parametrize("method", [Unet(), VesselFusion(), VesselFormer(), Tracer()], ids=lambda m: m.name)
def test_each_method_learns_an_easy_task(method, tmp_path):
    record = method.train(job(tmp_path, 180, command="the command"))
    assert (record.dataset, record.steps, record.command) == ("tubes", 180, "the command")
    assert method.trained_on(Context(weights=tmp_path)) == record
    apply, unseen = method.setup(Context(weights=tmp_path)), [tube_case(seed) for seed in range(50, 54)]
    assert np.mean([point_scores(apply(c.image), c.reference, GRID)["f1_r2"] for c in unseen]) > 0.8


def test_the_general_preset_learns_resumes_and_records_its_preprocessing(tmp_path, monkeypatch):
    schedule = replace(general_network.SCHEDULE, batch_size=2, last_patch_size=None)
    monkeypatch.setattr(general_network, "SCHEDULE", schedule)

    def stop(done, message):
        if done > 0.5:
            raise KeyboardInterrupt

    whole = job(tmp_path, 150, preset="general")
    with pytest.raises(KeyboardInterrupt):
        Tracer().train(replace(whole, progress=stop))
    assert 0 < read_header(tmp_path / "tracer.checkpoint.safetensors").record.steps < 150
    assert Tracer().train(whole).steps == 150
    preprocessing = read_header(tmp_path / "tracer.safetensors").preprocessing
    assert preprocessing.local and preprocessing.any_scale
    apply, unseen = Tracer().setup(Context(weights=tmp_path)), [tube_case(seed) for seed in range(50, 54)]
    assert np.mean([point_scores(apply(c.image), c.reference, GRID)["f1_r2"] for c in unseen]) > 0.8


def test_muon_takes_a_step_whose_singular_values_are_all_near_the_rate():
    network = MaskNetwork(torch.nn.Conv3d(4, 20, 3), schedule=Schedule(muon_rate=0.1, weight_decay=0))
    optimizer, weight = optimizer_for(network), network.model.weight
    before, gradient = weight.detach().clone(), torch.randn(20, 108, generator=torch.manual_seed(0))
    gradient *= torch.logspace(0, -1, 20)[:, None]
    weight.grad, optimizer.param_groups[-1]["lr"] = gradient.view(weight.shape), 0.1
    optimizer.step()
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    along = left.T @ (before - weight.detach()).flatten(1) @ right.T / 0.1
    assert ((along - torch.eye(20)).abs() < 0.35).all()


def test_the_seed_decides_the_weights_whatever_a_first_import_draws(tmp_path):
    calls = count()

    def build(preset):
        if not next(calls):
            torch.rand(1)
        return MaskNetwork(torch.nn.Conv3d(1, 1, 3, padding=1))

    jobs = [job(tmp_path / str(index), 2, seed=seed) for index, seed in enumerate([0, 0, 1])]
    first, second, other = (training.train("toy", build, each).digest for each in jobs)
    assert first == second != other


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (torch.nn.Conv3d(1, 1, 1), "wrap the model"),
        (MaskNetwork(torch.nn.Conv3d(1, 2, 1)), r"gave .*2, 2, 16.* for .*2, 1, 16.*one logit"),
        (MaskNetwork(torch.nn.Conv3d(1, 1, 1), lambda logits, _: logits.sum() / 0), "not finite at step 1"),
    ],
)
def test_a_beginners_mistake_is_named_and_leaves_no_weights(network, message, tmp_path):
    with pytest.raises(InputError, match=message):
        training.train("toy", lambda preset: network, job(tmp_path, 2))
    assert not list(tmp_path.iterdir())


def test_a_network_that_marks_everything_is_not_scored():
    network, image = CenterlineNetwork(torch.nn.Identity()), np.full((16, 16, 16), -9.0)
    image[:, 8, 8] = 9
    answers = [
        network.predict_for_validation(TrainingExample(i, i > 0, Centerline())) for i in (image, -image)
    ]
    assert (len(answers[0].points), answers[1]) == (16, None)


def test_a_training_that_learns_nothing_says_so(tmp_path, caplog):
    Unet().train(job(tmp_path, 1))
    assert read_header(tmp_path / "unet.safetensors").validation_score == 0
    assert "unet finds no vessel in the validation cases" in caplog.text


@pytest.mark.parametrize("by_points", [True, False])
def test_validation_forgives_pixels_but_not_slices(monkeypatch, by_points):
    network, target = Unet().network("small"), np.zeros((40, 40, 8), bool)
    target[:, 10, 2] = True

    truth = Centerline([[0, 10, 2], [39, 10, 2]], [[0, 1]])

    def score(y, z, spacing):
        monkeypatch.setattr(
            network, "predict_for_validation", lambda _: Centerline([[0, y, z], [39, y, z]], [[0, 1]])
        )
        return Validation(
            [TrainingExample(target, target, truth)], Preprocessing(spacing, "mm", False), by_points
        ).score(network)

    assert [score(14, 2, (1, 1, 5)), score(14, 2, (1, 1, 1)), score(10, 4, (1, 1, 5))] == [1, 0, 0]


def test_the_segmenter_learns_and_answers_on_the_given_grid(tmp_path):
    UnetMask().train(job(tmp_path, 60))
    case = tube_case(50)
    apply = UnetMask().setup(Context(weights=tmp_path))
    mask = apply(case.image)
    assert broken_checks(CHECKS, MethodUnderTest(apply, Volume, Mask, learned=True)) == {}
    assert mask.grid.matches(GRID)
    assert 2 * (mask.array & case.mask.array).sum() / (mask.array.sum() + case.mask.array.sum()) > 0.8


def test_cases_that_do_not_fit_in_memory_take_turns(monkeypatch):
    monkeypatch.setattr(pool, "MOST_BYTES", 3 * 90)
    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=count().__next__))
    arrays = {"image": np.zeros(10), "target": np.zeros(10, bool)}
    held = pool.Pool(range(20), lambda n: SimpleNamespace(n=n, **arrays), np.random.default_rng(0))
    draws = [{example.n for example in held.draw(30)} for _ in range(60)]
    assert max(map(len, draws)) == 3
    assert set().union(*draws) == set(range(20))


def test_focal_tversky_by_hand():
    loss = focal_tversky(torch.tensor([1.0, 1, 0, 0, 0]), torch.tensor([1.0, 0, 1, 1, 0]))
    assert loss.item() == pytest.approx((1 - 2 / (2 + 0.3 + 1.4)) ** 0.75)


def test_training_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 2.5)
    with pytest.raises(KeyboardInterrupt):
        VesselFormer().train(job(tmp_path, 12, progress=interrupt_after(0.6)))
    lines = []
    record = VesselFormer().train(job(tmp_path, 12, progress=lambda done, message: lines.append(message)))
    assert lines[1].startswith("step 7,")
    assert record.steps == 12
    assert [path.name for path in tmp_path.iterdir()] == ["vesselformer.safetensors"]


@pytest.fixture
def trained(tmp_path):
    VesselFormer().train(job(tmp_path, 2))
    return tmp_path / "vesselformer.safetensors"


def test_finished_weights_are_never_overwritten(trained, caplog):
    before = trained.read_bytes()
    assert VesselFormer().train(job(trained.parent, 2)) == read_header(trained).record
    assert "is finished, and is kept" in caplog.text
    with pytest.raises(InputError, match="another --out"):
        VesselFormer().train(job(trained.parent, 2, seed=1))
    assert trained.read_bytes() == before


def test_weights_of_format_2_name_no_version_and_still_serve(tmp_path):
    task, path = job(tmp_path, 2, command="train --seed 0"), tmp_path / "unet_mask.safetensors"
    record, image = UnetMask().train(task), tube_case(50).image
    assert record.centerbench_version == centerbench.__version__
    before = UnetMask().setup(Context(weights=tmp_path))(image)

    with safe_open(path, "numpy") as file:
        fields = json.loads(file.metadata()["centerbench"]) | {"format": 2, "recipe": "of other names"}
    assert set(fields) == {"format", "method", "recipe", "working", "record", "validation_score"}
    del fields["record"]["centerbench_version"]
    tensors = {name.removeprefix("model."): array for name, array in read_tensors(path).items()}
    fields["record"]["digest"] = fingerprint(tensors)
    save_file(tensors, path, {"centerbench": json.dumps(fields)})

    assert (UnetMask().setup(Context(weights=tmp_path))(image).array == before.array).all()
    assert UnetMask().train(task) == replace(record, centerbench_version="", digest=fingerprint(tensors))
    with pytest.raises(InputError, match="another --out"):
        UnetMask().train(replace(task, command="train --seed 1"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: b"not weights", "cut short"),
        (lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:], "has changed"),
        (lambda data: data.replace(b'format\\": 4', b'format\\": 9'), "newer centerbench"),
    ],
)
def test_damaged_weights_are_refused(trained, damage, message):
    trained.write_bytes(damage(trained.read_bytes()))
    with pytest.raises(InputError, match=message):
        VesselFormer().setup(Context(weights=trained.parent))
    with pytest.raises(InputError, match=message):
        VesselFormer().train(job(trained.parent, 2))


def test_a_write_that_fails_is_the_systems_error_and_spoils_nothing(trained):
    before, header, tensors = trained.read_bytes(), read_header(trained), read_tensors(trained)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_weights(trained, header, tensors)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in trained.parent.iterdir()] == [before]


def test_missing_or_foreign_weights_are_refused(trained):
    with pytest.raises(InputError, match="no bundled weights"):
        VesselFormer("learned").setup(Context())
    with pytest.raises(InputError, match="train --methods unet "):
        Unet().setup(Context(weights=trained.parent))
    trained.rename(trained.with_name("unet.safetensors"))
    with pytest.raises(InputError, match="weights for vesselformer"):
        Unet().setup(Context(weights=trained.parent))


def test_a_case_without_an_answer_is_named(tmp_path):
    bare = replace(tube_case(30), id="bare", load_mask=None, load_reference=lambda: Centerline(unit="µm"))
    with pytest.raises(InputError, match=r"case bare .* mask"):
        UnetMask().train(replace(job(tmp_path, 2), validation=[bare]))
