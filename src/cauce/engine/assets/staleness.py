"""Which partitions are no longer what their code and their inputs would make."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cauce.engine.assets.ledger import Key, Ledger, needed
from cauce.model.asset_records import Note
from cauce.model.partitions import EveryKey


class Cause(NamedTuple):
    upstream: str | None
    """The asset whose data has changed, or None if its own code version has."""


def stale(ledger: Ledger, asset: str, keys: Collection[Key]) -> dict[Key, list[Cause]]:
    """What has never been made is not stale, and nor is what only follows something stale."""
    spec, found = ledger.graph[asset], defaultdict(list)
    if spec.role != "materializable":
        return {}
    standings = ledger.standings(asset, keys)
    made = {key: note for key in keys if (note := standings[key].made)}
    for key, note in made.items() if spec.code_version is not None else ():
        if note.code_version != spec.code_version:
            found[key].append(Cause(None))
    for upstream in (one.asset for one in spec.upstream if one.asset in ledger.graph.assets):
        for key in _overtaken(ledger, upstream, asset, made):
            found[key].append(Cause(upstream))
    return dict(found)


def _overtaken(ledger: Ledger, upstream: str, asset: str, made: dict[Key, Note]) -> Iterator[Key]:
    if (last := ledger.latest(upstream).changed) is None:
        return
    edge = ledger.graph.edge(upstream, asset)
    if edge is None or isinstance(edge.mapping, EveryKey):
        yield from (key for key, note in made.items() if _missed(note, last))
        return
    older = (key for key, note in made.items() if last.serial > note.serial or last.at > note.began_at)
    sources = {key: needed(ledger, upstream, asset, [key]) for key in older}
    standings = ledger.standings(upstream, {one for some in sources.values() for one in some})
    for key, some in sources.items():
        if any(_missed(made[key], standings[one].changed) for one in some):
            yield key


def _missed(made: Note, change: Note | None) -> bool:
    """A change that came while the attempt ran counts, unless the attempt made that too."""
    if change is None or (change.run, change.began_at) == (made.run, made.began_at):
        return False
    return change.serial > made.serial or change.at > made.began_at
