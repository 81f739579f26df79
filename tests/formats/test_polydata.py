from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from vessels import canonical, tree

from centerbench import Grid, InputError
from centerbench.io import read_centerline, read_mask, write_centerline

sources = pytest.importorskip("vtkmodules.vtkFiltersSources")
geometry = pytest.importorskip("vtkmodules.vtkIOGeometry")
core = pytest.importorskip("vtkmodules.vtkCommonCore")
xml = pytest.importorskip("vtkmodules.vtkIOXML")
legacy = pytest.importorskip("vtkmodules.vtkIOLegacy")
support = pytest.importorskip("vtkmodules.util.numpy_support")

CENTRE = np.array([10.2, 20.1, 30.3])


def save_ball(path, *, binary=True, end=360):
    ball = sources.vtkSphereSource(
        center=CENTRE, radius=5, theta_resolution=48, phi_resolution=48, end_theta=end
    )
    writer = geometry.vtkSTLWriter(file_name=str(path), file_type=2 if binary else 1)
    writer.SetInputConnection(ball.GetOutputPort())
    writer.Write()
    return path


def save_paths(path, paths, title="lines"):
    """A legacy file as vmtk writes it, with a radius of 1."""
    points, starts = np.concatenate(paths), np.cumsum([0, *map(len, paths)])
    lines = ["# vtk DataFile Version 3.0", title, "ASCII", "DATASET POLYDATA", f"POINTS {len(points)} double"]
    lines += [" ".join(map(str, point)) for point in points]
    lines.append(f"LINES {len(paths)} {len(paths) + len(points)}")
    lines += [
        " ".join(map(str, [len(p), *range(s, s + len(p))])) for p, s in zip(paths, starts, strict=False)
    ]
    lines += [
        f"POINT_DATA {len(points)}",
        "SCALARS MaximumInscribedSphereRadius double",
        "LOOKUP_TABLE default",
    ]
    path.write_text("\n".join(lines + ["1"] * len(points)) + "\n")
    return path


def route(*corners, steps):
    legs = [np.linspace(a, b, steps, endpoint=False) for a, b in pairwise(corners)]
    return np.concatenate([*legs, [corners[-1]]])


@pytest.mark.parametrize("binary", [True, False])
def test_a_ball_is_filled_in_place(tmp_path, binary):
    mask = read_mask(save_ball(tmp_path / "a.stl", binary=binary), spacing=(0.25, 0.5, 0.4), unit="mm")
    assert mask.array.sum() * mask.spacing.prod() == pytest.approx(4 / 3 * np.pi * 125, rel=0.015)
    assert mask.grid.to_world(np.argwhere(mask.array)).mean(axis=0) == pytest.approx(CENTRE, abs=0.03)


def test_a_surface_on_an_image_grid(tmp_path):
    path = save_ball(tmp_path / "a.stl")
    grid = Grid((30, 30, 30), [[0, -0.5, 0, -3], [0.5, 0, 0, -27], [0, 0, 0.5, 23], [0, 0, 0, 1]])
    with pytest.raises(InputError, match="RAS"):
        read_mask(path, grid=grid)
    distance = np.linalg.norm(
        grid.to_world(np.indices(grid.shape).T).T - (CENTRE * [-1, -1, 1])[:, None, None, None], axis=0
    )
    clear = np.abs(distance - 5) > 0.03
    assert np.array_equal(read_mask(path, grid=grid, ras=True).array[clear], distance[clear] < 5)


def test_faulty_surfaces(tmp_path):
    with pytest.raises(InputError, match="open along"):
        read_mask(save_ball(tmp_path / "a.stl", end=180), spacing=1)
    with pytest.raises(InputError, match="--spacing"):
        read_mask(path := save_ball(tmp_path / "a.stl"))
    with pytest.raises(InputError, match="over the limit"):
        read_mask(path, spacing=1e-4)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="cut short"):
        read_mask(path, spacing=1)
    write_centerline(tree(), tmp_path / "a.vtp")
    with pytest.raises(InputError, match="use it as a centerline"):
        read_mask(tmp_path / "a.vtp", spacing=1)


@pytest.mark.parametrize("steps", [40, 37])
def test_a_shared_trunk_counts_once_however_it_is_sampled(tmp_path, steps):
    root, fork = (0, 0, 0), (10, 0, 0)
    paths = [route(root, fork, (16, 8, 0), steps=40), route(root, fork, (16, -8, 0), steps=steps)]
    graph = read_centerline(save_paths(tmp_path / "a.vtk", [*paths, paths[0], paths[1][::-1]]))
    assert graph.betti() == (1, 0) and (graph.degrees == 1).sum() == 3
    assert graph.edge_lengths.sum() == pytest.approx(30, abs=0.1) and (graph.radii == 1).all()


def test_paths_that_meet_again_keep_their_loop(tmp_path):
    paths = [route((0, 0, 0), (5, 0, 0), (8, y, 0), (11, 0, 0), (16, 0, 0), steps=10) for y in (4, -4)]
    graph = read_centerline(save_paths(tmp_path / "a.vtk", paths))
    assert graph.betti() == (1, 1) and graph.edge_lengths.sum() == pytest.approx(30)


def test_slicer_states_ras_in_the_title(tmp_path):
    path = save_paths(tmp_path / "a.vtk", [np.array([[1, 2, 3], [4, 5, 6]])], "3D Slicer output. SPACE=RAS")
    assert read_centerline(path).points.tolist() == [[-1, -2, 3], [-4, -5, 6]]


@pytest.mark.parametrize("suffix", [".vtk", ".vtp"])
def test_a_file_cut_anywhere_is_never_misread(tmp_path, suffix, capfd):
    write_centerline(tree(), path := tmp_path / f"a{suffix}")
    whole = path.read_bytes()
    for size in range(1, len(whole) - 1, 1 if suffix == ".vtk" else 50):
        path.write_bytes(whole[:size])
        with suppress(InputError):  # a legacy file that ends between sections is whole in form
            assert np.array_equal(read_centerline(path).edge_lengths.sum(), tree().edge_lengths.sum())
            assert whole[:size].strip().endswith((b"\x04", b"POINT_DATA 5"))
    assert not capfd.readouterr().err


@pytest.mark.parametrize("version", [42, 51])
@pytest.mark.parametrize("encoding", [1, 2], ids=["ascii", "binary"])
def test_legacy_files_pass_through_vtk_and_back(tmp_path, version, encoding):
    write_centerline(tree(), tmp_path / "ours.vtk")
    reader = legacy.vtkPolyDataReader(file_name=str(tmp_path / "ours.vtk"))
    reader.Update()
    data = reader.GetOutput()
    assert np.array_equal(support.vtk_to_numpy(data.GetPoints().GetData()), tree().points)
    data.GetPoints().GetData().GetRange(-1)  # makes VTK write a METADATA block
    extras = {
        "SetNormals": np.ones((5, 3), "f4"),
        "SetScalars": np.ones((5, 3), "u1"),
        "AddArray": np.arange(5),
    }
    for setter, values in extras.items():
        array = support.numpy_to_vtk(values, deep=True)
        array.SetName(f"my {setter}")
        array.SetComponentName(0, "first")
        getattr(data.GetPointData(), setter)(array)
    data.GetCellData().SetScalars(support.numpy_to_vtk(np.arange(3, dtype="i4"), deep=True))
    unit = core.vtkStringArray(name="unit")
    unit.InsertNextValue("mm")
    data.GetFieldData().AddArray(unit)
    writer = legacy.vtkPolyDataWriter(file_name=str(tmp_path / "theirs.vtk"), file_type=encoding)
    writer.SetFileVersion(version)
    writer.SetInputData(data)
    writer.Write()
    back = read_centerline(tmp_path / "theirs.vtk")
    assert np.allclose(back.points, tree().points) and np.array_equal(back.radii, tree().radii)
    assert (back.unit, sorted(back.edges.tolist())) == ("mm", tree().edges.tolist())


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(("mode", "base64"), [(0, True), (1, True), (2, True), (2, False)])
def test_every_encoding_of_vtp(tmp_path, mode, base64, wide):
    write_centerline(tree(), path := tmp_path / "a.vtp")
    reader = xml.vtkXMLPolyDataReader(file_name=str(path))
    reader.Update()
    writer = xml.vtkXMLPolyDataWriter(file_name=str(path), data_mode=mode, encode_appended_data=base64)
    writer.SetHeaderType(64 if wide else 32)
    writer.SetInputData(reader.GetOutput())
    writer.Write()
    assert canonical(read_centerline(path)) == canonical(tree())
    if mode and base64:
        path.write_bytes(path.read_bytes().replace(b"AQAAAA", b"AQAAEA", 1))
        with pytest.raises(InputError, match="more compressed blocks"):
            read_centerline(path)


def test_a_header_that_claims_too_many_points(tmp_path):
    path = save_paths(tmp_path / "a.vtk", [np.eye(3)])
    path.write_text(path.read_text().replace("POINTS 3", "POINTS 3000000000"))
    with pytest.raises(InputError, match="over the limit"):
        read_centerline(path)
