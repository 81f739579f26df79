"""Weights as safetensors, with the record of how they were made in the file's header."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from centerbench.core import Array, InputError, TrainingRecord, replacing
from centerbench.learning.preprocessing import Preprocessing

FORMAT = 4
"""Older formats lack fields whose defaults mean what they did: format 3 `local` and `any_scale` of the
preprocessing, format 2 also the record's `centerbench_version`, and format 1 also `refinement`, `patch_side`
and `pose`."""
_REMEDY = "copy it again, or delete it and train anew"


@dataclass(frozen=True)
class WeightsHeader:
    """What a weights file holds beside its tensors. `read_header` reads it.

    Parameters
    ----------
    method
        The name of the method and its design, as `Method.weights_name` gives it.
    recipe
        A hash of the data, design, preset, seed and budget: training resumes only under the same one.
    preprocessing
        How images are prepared for these weights.
    record
        How the weights were made.
    validation_score
        Their best score on the validation cases, from 0 to 1.
    """

    method: str
    recipe: str
    preprocessing: Preprocessing
    record: TrainingRecord
    validation_score: float


def fingerprint(tensors: Mapping[str, Array]) -> str:
    return hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).hexdigest()[:16]


def write_weights(path: Path, header: WeightsHeader, tensors: Mapping[str, Array]) -> TrainingRecord:
    """Write a safetensors file, whole or not at all.

    Parameters
    ----------
    path : Path
        The file, which is replaced if it exists.
    header : WeightsHeader
        How the weights were made. The digest of its record is filled in.
    tensors : mapping of str to ndarray
        The weights, by name.

    Returns
    -------
    TrainingRecord
        The record as it was written.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from centerbench import DatasetInfo, TrainingJob, learning
    >>> job, path = TrainingJob(DatasetInfo("scans", "1"), [], [], Path(), 1), Path("mine.safetensors")
    >>> preprocessing = learning.Preprocessing((1, 1, 1), "mm", hounsfield=False)
    >>> header = learning.WeightsHeader("mine", "", preprocessing, job.record(), 0.9)
    >>> learning.write_weights(path, header, {"level": np.ones(2)}) == learning.read_header(path).record
    True
    >>> learning.read_tensors(path)
    {'level': array([1., 1.])}
    """
    record = replace(header.record, digest=fingerprint(tensors))
    fields = {"format": FORMAT, **asdict(replace(header, record=record))}
    fields["working"] = fields.pop("preprocessing")  # its name in the file
    arrays = {name: array.copy(order="C") for name, array in tensors.items()}
    with replacing(path) as draft:
        # Not `save_file`, which hides a full disk behind its own error and lets only the owner read.
        draft.write_bytes(save(arrays, {"centerbench": json.dumps(fields)}))
    return record


def read_header(path: Path) -> WeightsHeader:
    """Read how a weights file was made, without loading its tensors. `write_weights` has an example.

    Parameters
    ----------
    path : Path
        A file that `train` or `write_weights` wrote. Any other raises `InputError`.

    Returns
    -------
    WeightsHeader
    """
    try:
        with safe_open(path, "numpy") as file:
            fields: dict[str, Any] = json.loads(file.metadata()["centerbench"])
        if fields.pop("format") > FORMAT:
            raise InputError(f"{path} was written by a newer centerbench: upgrade to use it")
        preprocessing, record = Preprocessing(**fields.pop("working")), TrainingRecord(**fields.pop("record"))
        return WeightsHeader(preprocessing=preprocessing, record=record, **fields)
    except (OSError, SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is cut short or was not written by `train` ({error}): {_REMEDY}") from error


def read_tensors(path: Path) -> dict[str, Array]:
    """Read the tensors of a weights file. `write_weights` has an example.

    Parameters
    ----------
    path : Path
        A file that `train` or `write_weights` wrote. If it has changed since, `InputError` is raised.

    Returns
    -------
    dict of str to ndarray
        The weights, by name.
    """
    digest = read_header(path).record.digest
    tensors = load_file(path)
    if fingerprint(tensors) != digest:
        raise InputError(f"{path} has changed since `train` wrote it: {_REMEDY}")
    return tensors
