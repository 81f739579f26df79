"""Runs in the Python that has vmtk. For each line of input it traces the wall and prints a point count."""

import sys

import numpy as np
import vtk
from vmtk.vmtkcenterlines import vmtkCenterlines
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

wall = np.load(sys.argv[1])
points, cells, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
points.SetData(numpy_to_vtk(wall["vertices"], deep=True))
cells.SetData(3, numpy_to_vtkIdTypeArray(wall["faces"].ravel(), deep=True))
surface.SetPoints(points)
surface.SetPolys(cells)
print("ready", flush=True)

for _ in sys.stdin:
    tracer = vmtkCenterlines()
    tracer.Surface, tracer.SeedSelectorName, tracer.LogOn = surface, "pointlist", 0
    tracer.SourcePoints, tracer.TargetPoints = wall["ends"][0].tolist(), wall["ends"][1:].ravel().tolist()
    tracer.Execute()
    print("", tracer.Centerlines.GetNumberOfPoints(), flush=True)
