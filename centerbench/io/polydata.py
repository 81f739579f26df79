"""Opening and saving VTK's poly data: legacy `.vtk`, `.vtp` and STL. Needs the `vtk` extra."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from centerbench.core.errors import InputError, require
from centerbench.core.volume import Array
from centerbench.io.guards import DEFLATE_RATIO, MAX_GRAPH_BYTES, check_bytes, check_nodes, damaged

_COUNT = rb'\n(?:POINTS|LINES|POLYGONS|VERTICES|POINT_DATA) +([0-9]+)|NumberOf[A-Za-z]+="\s*([0-9]+)'


def vtk(module: str) -> Any:
    return require(f"vtkmodules.{module}", "vtk")


def to_numpy(array: Any) -> Array:
    return vtk("util.numpy_support").vtk_to_numpy(array).copy()


def load(path: Path) -> tuple[Any, list[str]]:
    """The poly data, and the remarks in which files state their space and unit."""
    _check_claims(path)
    suffix = path.suffix.lower()
    if suffix == ".vtk":
        reader = vtk("vtkIOLegacy").vtkPolyDataReader()
        reader.ReadAllScalarsOn()
    else:
        reader = (
            vtk("vtkIOXML").vtkXMLPolyDataReader()
            if suffix == ".vtp"
            else vtk("vtkIOGeometry").vtkSTLReader()
        )
    reader.SetFileName(str(path))
    with _complaints() as heard:
        reader.Update()
    if heard:
        raise damaged(heard[0])
    data = reader.GetOutput()
    remarks = [] if suffix == ".vtp" else str(reader.GetHeader() or "").split(";")
    fields = data.GetFieldData()
    for array in map(fields.GetAbstractArray, range(fields.GetNumberOfArrays())):
        if array.IsA("vtkStringArray") and array.GetNumberOfValues():
            remarks.append(f"{array.GetName()}={array.GetValue(0)}")
    for cells in data.GetLines(), data.GetPolys():
        nodes = to_numpy(cells.GetConnectivityArray())
        if not cells.IsValid() or (
            nodes.size and not 0 <= nodes.min() <= nodes.max() < data.GetNumberOfPoints()
        ):
            raise damaged("a cell names a point that does not exist")
    return data, remarks


def save(data: Any, remarks: dict[str, str], path: Path) -> None:
    for name, value in remarks.items():
        array = vtk("vtkCommonCore").vtkStringArray()
        array.SetName(name)
        array.InsertNextValue(value)
        data.GetFieldData().AddArray(array)
    if path.suffix.lower() == ".vtk":
        writer = vtk("vtkIOLegacy").vtkPolyDataWriter()
        writer.SetFileVersion(42)  # what programs built on VTK 8 can read
        writer.SetFileTypeToBinary()
        writer.SetHeader(f"SPACE={remarks['SPACE']}")
    else:
        writer = vtk("vtkIOXML").vtkXMLPolyDataWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    with _complaints() as heard:
        writer.Write()
    if heard:
        raise OSError(0, heard[0])


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """VTK raises nothing: it prints its errors and returns what it has. Collect them instead."""
    core = vtk("vtkCommonCore")
    heard: list[str] = []
    window, previous = core.vtkStringOutputWindow(), core.vtkOutputWindow.GetInstance()
    verbosity = core.vtkLogger.GetCurrentVerbosityCutoff()
    core.vtkOutputWindow.SetInstance(window)
    core.vtkLogger.SetStderrVerbosity(core.vtkLogger.VERBOSITY_OFF)
    try:
        yield heard
    finally:
        core.vtkOutputWindow.SetInstance(previous)
        core.vtkLogger.SetStderrVerbosity(verbosity)
    lines = str(window.GetOutput()).strip().splitlines()
    heard += [line.rpartition("): ")[2][:200] for line in lines[1:2] or lines]


def _check_claims(path: Path) -> None:
    check_bytes(path, MAX_GRAPH_BYTES)
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        size, suffix = len(content), path.suffix.lower()
        if suffix == ".stl":
            binary = size == 84 + 50 * int.from_bytes(content[80:84], "little")
            if not binary and b"endsolid" not in content[-1024:].lower():
                raise damaged("its size does not match its triangles")
            return
        if suffix == ".vtp" and b"</VTKFile>" not in content[-1024:]:
            raise damaged("it has no closing tag")
        if suffix == ".vtk" and re.search(rb"\nDATASET +(?!POLYDATA)\w", content[:1024], re.IGNORECASE):
            raise InputError(
                "it is a VTK grid, not poly data: save lines or a surface as .vtp, or voxels as .mha"
            )
        most = max((int(a or b) for a, b in re.findall(_COUNT, content)), default=0)
    check_nodes(most)
    if most > size * (DEFLATE_RATIO if suffix == ".vtp" else 1):
        raise damaged(f"it is too small for its {most:,} points")
