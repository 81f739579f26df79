"""nnU-Net's checkpoints are pickles, so we keep safetensors, and make a pickle only for it to read."""

import json
import shutil
from pathlib import Path

from .commands import TRAINER

CONFIGURATION = "3d_fullres"
DESCRIPTIONS = ("dataset.json", "plans.json")
WEIGHTS = "network.safetensors"
_PICKLE = "fold_all/checkpoint_final.pth"
_AXES = "inference_allowed_mirroring_axes"


def keep(trained: Path, model: Path) -> None:
    """Make a model folder from the one that nnU-Net has just written for us."""
    import torch
    from safetensors.torch import save

    checkpoint = torch.load(trained / _PICKLE, map_location="cpu", weights_only=False)
    _copy_descriptions(trained, model)
    # nnU-Net lists some tensors under several names, and safetensors refuses shared memory.
    tensors = {name: tensor.clone().contiguous() for name, tensor in checkpoint["network_weights"].items()}
    (model / WEIGHTS).write_bytes(save(tensors, {_AXES: json.dumps(checkpoint[_AXES])}))


def lend(model: Path, folder: Path) -> None:
    """Fill `folder` with what nnU-Net's predictor reads."""
    import torch
    from safetensors import safe_open

    _copy_descriptions(model, folder)
    with safe_open(model / WEIGHTS, "pt") as file:
        checkpoint = {
            "trainer_name": TRAINER,
            "init_args": {"configuration": CONFIGURATION},
            _AXES: json.loads(file.metadata()[_AXES]),
            "network_weights": {name: file.get_tensor(name) for name in file.keys()},  # noqa: SIM118
        }
    (folder / _PICKLE).parent.mkdir()
    torch.save(checkpoint, folder / _PICKLE)


def _copy_descriptions(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in DESCRIPTIONS:
        shutil.copyfile(source / name, target / name)
