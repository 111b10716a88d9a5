"""Who may sign in, and what they have done."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    Text,
    UniqueConstraint,
)

from cauce.store.tables.columns import Name, Serial, Word, metadata

account = Table(
    "account",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("name", Name, nullable=False),
    Column("role", Name, nullable=False),
    Column("password", Text),
    Column("subject", String(64)),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("signed_in_at", Double),
    UniqueConstraint("name", name="account_name"),
    UniqueConstraint("subject", name="account_subject"),
    sqlite_autoincrement=True,
)

token = Table(
    "token",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("name", Name, nullable=False),
    Column("role", Name, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    # The user who made it.
    Column("account", ForeignKey("account.serial")),
    UniqueConstraint("digest", name="token_digest"),
    sqlite_autoincrement=True,
)

role = Table(
    "role",
    metadata,
    Column("name", Name, primary_key=True),
    Column("rank", Word, nullable=False),
    # Patterns, a line each.
    Column("workflows", Text, nullable=False),
)

session = Table(
    "session",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("digest", String(64), nullable=False),
    # Here and in a link, null for the home's owner.
    Column("account", ForeignKey("account.serial")),
    Column("way", Word, nullable=False),
    Column("address", String(64)),
    Column("browser", Name),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    UniqueConstraint("digest", name="session_digest"),
    sqlite_autoincrement=True,
)

sign_in_link = Table(
    "sign_in_link",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("account", ForeignKey("account.serial")),
    Column("expires_at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", String(300)),
    Column("address", String(64)),
    Column("action", Name, nullable=False),
    Column("method", Word, nullable=False),
    Column("path", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("detail", Text, nullable=False),
    Index("audit_by_actor", "actor", "serial"),
    Index("audit_by_action", "action", "serial"),
    sqlite_autoincrement=True,
)
