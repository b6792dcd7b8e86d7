"""The models. Their settings, which are all that this exports, load without NumPy or Numba."""

from prudent.core.models.context import Context, Input
from prudent.core.models.settings import Adaptive, Component, Fixed, LogLoss, Model, Track, Wang, in_order

__all__ = [
    "Adaptive",
    "Component",
    "Context",
    "Fixed",
    "Input",
    "LogLoss",
    "Model",
    "Track",
    "Wang",
    "in_order",
]
