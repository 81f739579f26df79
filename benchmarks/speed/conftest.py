"""The inputs of the speed benchmarks, and the table of ratios at the end of a run.

A group holds one benchmark of ours, with `ours` or `centerbench` in its name, and its peers.
"""

from collections import defaultdict

import pytest

from centerbench.datasets.coronary import Coronary
from centerbench.datasets.kesm import Kesm


@pytest.fixture(scope="session")
def tree_mask():
    """Two coronary trees in 512×512×256 voxels."""
    return Coronary(shape=(512, 512, 256)).cases("validation")[0].mask


@pytest.fixture(scope="session")
def network_mask():
    """A looped network that fills about 4% of 200³ voxels."""
    return Kesm().case(seed=100, side=200).mask


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    groups = defaultdict(list)
    for benchmark in config._benchmarksession.benchmarks:
        if benchmark.stats.data:
            groups[benchmark.group or ""].append((benchmark.name, benchmark.stats.min))
    if not groups:
        return
    terminalreporter.section("least time, and its ratio to ours")
    for group, timings in sorted(groups.items()):
        ours = max((time for name, time in timings if "ours" in name or "centerbench" in name), default=None)
        terminalreporter.line(group, bold=True)
        for name, time in sorted(timings, key=lambda timing: timing[1]):
            ratio = f"{time / ours:8.1f}×" if ours else ""
            terminalreporter.line(f"  {name:<60}{time:10.4f} s{ratio}")
