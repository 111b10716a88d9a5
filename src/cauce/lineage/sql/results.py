"""What a session's SQL read and wrote."""

from typing import Literal, NamedTuple

from cauce.lineage.naming import Name
from cauce.model.data import Data
from cauce.model.lineage import Column, Origin

Subtype = Literal[
    "IDENTITY", "TRANSFORMATION", "AGGREGATION", "JOIN", "GROUP_BY", "FILTER", "SORT", "WINDOW", "CONDITIONAL"
]
Change = Literal["ALTER", "CREATE", "DROP", "OVERWRITE", "RENAME", "TRUNCATE"]
DIRECT: tuple[Subtype, ...] = ("IDENTITY", "TRANSFORMATION", "AGGREGATION")


class Source(NamedTuple):
    """A column that was read, and how it was used, in OpenLineage's terms."""

    dataset: Name
    column: str
    subtype: Subtype = "IDENTITY"
    masking: bool = False

    @property
    def type(self) -> Literal["DIRECT", "INDIRECT"]:
        return "DIRECT" if self.subtype in DIRECT else "INDIRECT"


class Dataset(Data, frozen=True):
    namespace: str
    name: str
    origin: Origin
    columns: tuple[Column, ...] = ()
    """All of its columns, or none if they are not all known."""
    rows: int | None = None
    lineage: dict[str, tuple[Source, ...]] = {}
    """Of an output: where each column comes from, which is the facet's ``fields``."""
    influences: tuple[Source, ...] = ()
    """Of an output: what chose, joined, grouped or sorted its rows, which is the facet's ``dataset``."""
    change: Change | None = None
    previous: Name | None = None
    """What it was called before a ``RENAME``."""


class Unparsed(Data, frozen=True):
    sql: str
    """Safe to publish, like the reason."""
    reason: str


class Analysis(Data, frozen=True):
    inputs: tuple[Dataset, ...] = ()
    outputs: tuple[Dataset, ...] = ()
    unparsed: tuple[Unparsed, ...] = ()
