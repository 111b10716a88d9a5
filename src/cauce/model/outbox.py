"""What a transaction leaves in the outbox, to be made into OpenLineage events later."""

from typing import Self

from msgspec import Struct

from cauce.model.data import Data
from cauce.model.errors import ErrorInfo
from cauce.model.lineage import Footprint
from cauce.model.runs import UNMAPPED
from cauce.model.settings import Settings
from cauce.model.states import State


class Tracing(Data, frozen=True):
    """How a run is reported from one start to its end, whichever process ends it or makes its events."""

    namespace: str
    source_code: bool
    sends: bool
    """A collector is owed its events."""
    since: float = 0.0
    generation: int = 0
    """When it began. These tell apart the passes of a run that is opened again."""

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        if not settings.lineage:
            return None
        sends = settings.lineage_transport is not None
        return cls(settings.lineage_namespace, settings.lineage_source_code, sends)


class Step(Struct, frozen=True, array_like=True):
    """The start or the end of an attempt, or of the run itself if there is no node."""

    state: State
    """Running for a start. Waiting for the end of a round, after which the same attempt goes on."""
    at: float
    error: ErrorInfo | None = None
    node: str | None = None
    index: int = UNMAPPED
    number: int = 0
    footprint: Footprint | None = None
