"""What a search minimises: a loss for the rows, and a prior for the formula."""

from cocgp.objectives.losses import LOSSES, Loss, Penalty
from cocgp.objectives.noise import Link, Noise
from cocgp.objectives.prior import Prior

__all__ = ["LOSSES", "Link", "Loss", "Noise", "Penalty", "Prior"]
