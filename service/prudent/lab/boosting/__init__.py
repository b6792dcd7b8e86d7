"""Fitting a context to a history."""

from prudent.lab.boosting.context import Fitted, fit, sample_size

__all__ = ["Fitted", "fit", "sample_size"]
