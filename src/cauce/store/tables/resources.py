"""What users store for their workflows to use."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Table, Text

from cauce.store.tables.columns import Name, metadata

variable = Table(
    "variable",
    metadata,
    Column("name", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("description", Text),
)

connection = Table(
    "connection",
    metadata,
    Column("id", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

pool = Table(
    "pool",
    metadata,
    Column("name", Name, primary_key=True),
    # Null for no limit.
    Column("slots", Integer),
    Column("description", Text),
    Column("include_deferred", Boolean, nullable=False),
)
