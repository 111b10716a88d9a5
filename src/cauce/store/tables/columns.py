"""The types of columns, and the metadata that every table joins."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    String,
    TypeDecorator,
)


class Moment(TypeDecorator[datetime]):
    """A date in a workflow's calendar, kept in UTC. Clock readings are plain seconds instead."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# SQLite counts up only a column that is declared INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")
Name = String(250)
Word = String(20)

metadata = MetaData()
