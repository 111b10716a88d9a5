"""The base of everything that is stored or sent."""

from msgspec import Struct


class Data(Struct, frozen=True, omit_defaults=True):
    """Immutable, and encoded without its defaults, so that a new field leaves stored data readable."""
