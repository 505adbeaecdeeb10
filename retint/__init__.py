"""Colourise black-and-white photos."""

from retint.colorizer import Colorizer
from retint.errors import RetintError

__all__ = ["Colorizer", "RetintError"]
