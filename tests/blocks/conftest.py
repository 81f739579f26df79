from pathlib import Path

import pytest

from centerbench.blocks.files import copied
from centerbench.blocks.workspace import Workspace
from centerbench.io.volumes.parts import VolumeFile

pytest.importorskip("dask")
pytest.importorskip("zarr")


@pytest.fixture
def split(tmp_path):
    def split(volume, side, memory=1e9):
        return copied(VolumeFile.holding(volume, Path()), Workspace(tmp_path / "scratch", side, memory, 2))

    return split


@pytest.fixture
def small_parts(monkeypatch):
    """Small files are then read in parts, as large ones are."""
    monkeypatch.setattr("centerbench.io.volumes.parts.PART_BYTES", 3000)
