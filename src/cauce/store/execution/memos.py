"""What tasks note down for later attempts and runs, encrypted."""

import json

from sqlalchemy import Connection, select

from cauce.model.problems import Refusal
from cauce.store.queries import digest
from cauce.store.sealing import Sealer
from cauce.store.tables import memo

NO_RUN = 0
_LARGEST = 1 << 20


def change(
    connection: Connection, sealer: Sealer, run: int, subject: str, changes: dict[str, str | None]
) -> str:
    """Set or delete some of a subject's entries, and return them all as JSON."""
    address = {"run": run, "digest": digest(subject)}
    own = [memo.c[name] == value for name, value in address.items()]
    sealed = connection.scalar(select(memo.c.sealed).where(*own))
    entries = json.loads(sealer.unseal(sealed)) if sealed else {}
    text = json.dumps({key: value for key, value in (entries | changes).items() if value is not None})
    if changes:
        if len(text) > _LARGEST:
            raise Refusal("A task's or an asset's state may be 1 MiB at most. Store the data elsewhere.")
        write = memo.update().where(*own) if sealed else memo.insert().values(address)
        connection.execute(write.values(sealed=sealer.seal(text.encode())))
    return text
