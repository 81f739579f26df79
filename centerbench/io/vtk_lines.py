"""Centerlines as the polylines of `.vtp` and `.vtk` files, with vmtk's radii."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.errors import InputError
from centerbench.core.volume import Array
from centerbench.geometry.branches import packed_branches
from centerbench.io.graphs import join_coincident, known_radii, polyline_edges
from centerbench.io.guards import damaged
from centerbench.io.overlaps import merge_paths
from centerbench.io.polydata import load, save, to_numpy, vtk
from centerbench.io.stored import StoredGraph
from centerbench.io.text import SIGNATURE, stated_unit, states_ras
from centerbench.io.units import ascii_unit

_VMTK_RADIUS = "MaximumInscribedSphereRadius"


def read(path: Path) -> StoredGraph:
    data, remarks = load(path)
    if data.GetNumberOfPolys() or data.GetNumberOfStrips():
        raise InputError("it is a surface, not a centerline: use it as a mask")
    points = to_numpy(data.GetPoints().GetData()) if data.GetNumberOfPoints() else np.empty((0, 3))
    ours = any(SIGNATURE in remark for remark in remarks)
    if not ours and not data.GetNumberOfCells() and (path.suffix.lower() == ".vtk" or not len(points)):
        raise damaged("it has no lines or vertices")
    nodes, offsets = (
        to_numpy(data.GetLines().GetConnectivityArray()),
        to_numpy(data.GetLines().GetOffsetsArray()),
    )
    arrays = data.GetPointData()
    named = {
        str(arrays.GetArrayName(n)).lower(): arrays.GetArray(n) for n in range(arrays.GetNumberOfArrays())
    }
    values = next((named[name] for name in (_VMTK_RADIUS.lower(), "radius", "radii") if name in named), None)
    radii = None if values is None else known_radii(to_numpy(values))

    graph = Centerline(points, polyline_edges(nodes, np.diff(offsets)), radii)
    if not ours:
        if nodes.size:  # VTK's filters leave behind points that no cell uses
            used = np.zeros(len(points), bool)
            used[nodes] = used[to_numpy(data.GetVerts().GetConnectivityArray())] = True
            if radii is not None and _VMTK_RADIUS.lower() in named:
                edges, dropped = merge_paths(graph.points, radii, np.split(nodes, offsets[1:-1]))
                graph = replace(graph, edges=edges)
                used &= ~dropped
            graph = graph.select(used)
        graph = join_coincident(graph)
    return StoredGraph(graph, stated_unit(remarks), states_ras(remarks))


def write(centerline: Centerline, path: Path) -> None:
    convert = vtk("util.numpy_support").numpy_to_vtk
    points = vtk("vtkCommonCore").vtkPoints()
    points.SetData(convert(centerline.points, deep=True))
    data = vtk("vtkCommonDataModel").vtkPolyData()
    data.SetPoints(points)
    data.SetLines(_cells(*packed_branches(centerline)))
    lone = np.flatnonzero(centerline.degrees == 0)
    data.SetVerts(_cells(lone, np.arange(len(lone) + 1)))
    if centerline.radii is not None:
        radii = convert(centerline.radii, deep=True)
        radii.SetName(_VMTK_RADIUS)
        data.GetPointData().AddArray(radii)
    save(data, {"SPACE": "LPS", "unit": ascii_unit(centerline.unit), "format": SIGNATURE}, path)


def _cells(nodes: Array, offsets: Array) -> Any:
    convert = vtk("util.numpy_support").numpy_to_vtkIdTypeArray
    cells = vtk("vtkCommonDataModel").vtkCellArray()
    cells.SetData(convert(offsets, deep=True), convert(nodes, deep=True))
    return cells
