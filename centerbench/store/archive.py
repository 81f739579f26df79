"""The one kind of stored file: a NumPy archive that also holds a JSON record, and the keys that name it."""

import json
import zlib
from collections.abc import Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.files import replacing
from centerbench.core.volume import Array, Grid, Mask

FORMAT = 1
Record = dict[str, Any]
_DAMAGE = (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


def digest(*parts: object) -> str:
    """A key for these values. A path stands for its content, and not for its place."""
    text = json.dumps([FORMAT, *parts], sort_keys=True, default=_content)
    return sha256(text.encode()).hexdigest()[:24]


def write_archive(path: Path, record: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
    arrays = arrays or {}
    with replacing(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        whole = {"format": FORMAT, "arrays": list(arrays), "record": record}
        archive.writestr("record.json", json.dumps(whole, indent=1, default=str))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_record(path: Path) -> Record | None:
    """The record, or `None` if the file is missing, of another format, or fails any of its checksums."""
    try:
        with ZipFile(path) as archive:
            whole = json.loads(archive.read("record.json"))
            for name in whole["arrays"]:
                archive.read(f"{name}.npy")
            return whole["record"] if whole["format"] == FORMAT else None
    except _DAMAGE:
        return None


def read_parts(path: Path) -> dict[str, dict[str, Array]]:
    """The arrays of a sound archive: the one named `part.name` is at `[part][name]`."""
    parts: dict[str, dict[str, Array]] = {}
    with np.load(path) as archive:
        for key in set(archive.files) - {"record.json"}:
            part, name = key.split(".")
            parts.setdefault(part, {})[name] = archive[key]
    return parts


def flatten(**parts: Centerline | Mask | Grid | Mapping[str, Array] | None) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for part, value in parts.items():
        if isinstance(value, Mask):
            values = vars(value.grid) | {"bits": np.packbits(value.array)}
        else:
            values = dict(value) if isinstance(value, Mapping) else vars(value) if value else {}
        arrays |= {f"{part}.{name}": np.asarray(item) for name, item in values.items() if item is not None}
    return arrays


def as_grid(arrays: Mapping[str, Array]) -> Grid:
    return Grid(tuple(arrays["shape"]), arrays["affine"], arrays["unit"].item())


def as_mask(arrays: Mapping[str, Array] | None) -> Mask | None:
    if arrays is None:
        return None
    grid = as_grid(arrays)
    return Mask.on(
        grid, np.unpackbits(arrays["bits"], count=np.prod(grid.shape)).view(bool).reshape(grid.shape)
    )


def as_centerline(arrays: Mapping[str, Array] | None) -> Centerline | None:
    if arrays is None:
        return None
    return Centerline(
        arrays["points"],
        arrays["edges"],
        arrays.get("radii"),
        unit=arrays["unit"].item(),
        roots=arrays.get("roots"),
        confidence=arrays.get("confidence"),
    )


def _content(value: object) -> object:
    if isinstance(value, Path) and value.is_dir():
        return {path.name: path for path in value.iterdir() if not path.name.startswith((".", "__pycache__"))}
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)
