"""A trainer that nnU-Net loads in its own environment, where centerbench need not be installed."""

import os
import time

import numpy as np
import torch
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

# nnU-Net takes every core of the machine, whatever a run allows.
torch.set_num_threads(min(torch.get_num_threads(), int(os.environ.get("OMP_NUM_THREADS") or 2**16)))


class TimedTrainer(nnUNetTrainer):  # type: ignore[misc]
    """nnU-Net's training, with its schedule shortened to fit a number of minutes."""

    def run_training(self) -> None:
        seconds, seed = 60 * float(os.environ["CENTERBENCH_MINUTES"]), int(os.environ["CENTERBENCH_SEED"])
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)
        self.on_train_start()
        self.network.train()
        started, steps, done = time.monotonic(), 0, 0.0
        while done < 1:
            self.lr_scheduler.step(done * self.num_epochs)
            loss = float(self.train_step(next(self.dataloader_train))["loss"])
            steps, spent = steps + 1, time.monotonic() - started
            done = max(spent / seconds, steps / (self.num_epochs * self.num_iterations_per_epoch))
            print(f"centerbench-step {steps} {spent / 60} {loss}", flush=True)
        self.on_train_end()

    def perform_actual_validation(self, save_probabilities: bool = False) -> None:
        """Left out: nnU-Net predicts with its last checkpoint whatever the result."""
