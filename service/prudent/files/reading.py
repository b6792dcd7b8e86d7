"""The earlier place of `Reading`."""

from prudent.files.flags import Reading

__all__ = ["Reading"]
