"""The one kind of stored file: a NumPy archive that also holds a JSON record, and the keys that name it."""

import json
import zlib
from collections.abc import Mapping
from hashlib import file_digest, sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from centerbench.core import Array, Centerline, Grid, Mask, replacing

FORMAT = 1
Record = dict[str, Any]
_SEAL_BYTES = 8


def digest(*parts: object) -> str:
    """A key for these values. A path stands for its content, and not for its place."""
    text = json.dumps([FORMAT, *parts], sort_keys=True, default=_content)
    return sha256(text.encode()).hexdigest()[:24]


def write_archive(path: Path, record: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
    """The archive's comment, which ends the file, is a checksum of all before it."""
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = bytes(_SEAL_BYTES)
        archive.writestr("record.json", json.dumps({"format": FORMAT, "record": record}, default=str))
        for name, array in (arrays or {}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    body = content.getvalue()[:-_SEAL_BYTES]
    with replacing(path) as draft:
        draft.write_bytes(body + _seal(body))


def read_record(path: Path) -> Record | None:
    """The record, or `None` if the file is missing, damaged or of another format. No array is unpacked."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    if not content.endswith(_seal(content[:-_SEAL_BYTES])):
        return None
    whole = json.loads(ZipFile(BytesIO(content)).read("record.json"))
    return whole["record"] if whole["format"] == FORMAT else None


def read_part(path: Path, part: str) -> dict[str, Array] | None:
    """The arrays named `part.NAME` in a sound archive, by name."""
    with np.load(path) as archive:
        return {key.partition(".")[2]: archive[key] for key in archive if key.startswith(f"{part}.")} or None


def flatten(**parts: Centerline | Mask | Mapping[str, Array] | None) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for part, value in parts.items():
        if isinstance(value, Mask):
            values = vars(value.grid) | {"bits": np.packbits(value.array)}
        else:
            values = dict(value) if isinstance(value, Mapping) else vars(value) if value else {}
        arrays |= {f"{part}.{name}": np.asarray(item) for name, item in values.items() if item is not None}
    return arrays


def as_grid(values: Mapping[str, Any]) -> Grid:
    return Grid(tuple(values["shape"]), values["affine"], np.asarray(values["unit"]).item())


def as_mask(arrays: Mapping[str, Array] | None) -> Mask | None:
    if arrays is None:
        return None
    grid = as_grid(arrays)
    bits = np.unpackbits(arrays["bits"], count=np.prod(grid.shape))
    return Mask.on(grid, bits.view(bool).reshape(grid.shape))


def as_centerline(arrays: Mapping[str, Array] | None) -> Centerline | None:
    if arrays is None:
        return None
    optional: dict[str, Any] = {name: arrays.get(name) for name in ("radii", "roots", "confidence")}
    words = {name: arrays[name].item() for name in ("unit", "polarity") if name in arrays}
    return Centerline(arrays["points"], arrays["edges"], **words, **optional)


def _seal(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)


def _content(value: object) -> object:
    if isinstance(value, Path) and value.is_dir():
        return {path.name: path for path in value.iterdir() if not path.name.startswith((".", "__pycache__"))}
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)
