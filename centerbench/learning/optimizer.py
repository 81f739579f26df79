"""The optimiser that a network's schedule asks for."""

from typing import Any

import torch
from torch import Tensor

from centerbench.learning.network import Network, quick_dtype

MOMENTUM = 0.93
NARROWEST = 16
"""Muon leaves a layer with no more inputs or outputs than this to AdamW."""
_QUINTIC = (3.4445, -4.775, 2.0315)


def optimizer_for(network: Network[Any]) -> torch.optim.Optimizer:
    """Each of its groups has a `peak`, the highest learning rate."""
    schedule, parameters = network.schedule, list(network.parameters())
    kinds = [
        "muon"
        if schedule.muon_rate and p.ndim > 1 and min(len(p), p[0].numel()) > NARROWEST
        else "dense"
        if p.ndim == 2
        else "other"
        for p in parameters
    ]
    rate = schedule.learning_rate
    peaks = {"other": rate, "dense": rate * schedule.dense_rate_fraction, "muon": schedule.muon_rate}
    groups = [
        {
            "params": [p for p, k in zip(parameters, kinds, strict=True) if k == kind],
            "kind": kind,
            "peak": peak,
        }
        for kind, peak in peaks.items()
    ]
    return AdamWithMuon(groups, betas=schedule.betas, weight_decay=schedule.weight_decay, fused=True)


class AdamWithMuon(torch.optim.AdamW):
    """AdamW, but Muon (Jordan et al. 2024) for the last group. PyTorch's own Muon takes no convolutions."""

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[-1]
        with torch.no_grad():
            for weight in (p for p in group["params"] if p.grad is not None):
                if not (state := self.state[weight]):
                    state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
                momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonalised(weight.grad.lerp(momentum, MOMENTUM).movedim(1, -1))
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.movedim(-1, 1), alpha=group["lr"]
                )
                weight.grad = None  # so that AdamW passes it over
        super().step()


def _orthogonalised(update: Tensor) -> Tensor:
    """The update with its singular values brought near 1, by five steps of a Newton-Schulz iteration."""
    matrix = update.flatten(1).to(quick_dtype(update.device))
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2])
        matrix = torch.addmm(matrix, factor, matrix, beta=_QUINTIC[0])
    return matrix.view(update.shape)
