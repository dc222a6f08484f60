"""Where released pickles look for these."""

from treadle.rigid.events import ContactEvents

__all__ = ["ContactEvents"]
