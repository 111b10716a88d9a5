"""Which partitions of an upstream asset a downstream partition is made from, and the reverse."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from cauce.model.partition_keys import Present, combined, dimensions_of, parts_of, window_of
from cauce.model.partitions import (
    ByDimension,
    DimensionLink,
    EveryKey,
    KeyTable,
    LastKey,
    MultiPartitions,
    Overlap,
    PartitionMapping,
    Partitions,
    SameKey,
    StaticPartitions,
    TheseKeys,
    TimePartitions,
)
from cauce.model.problems import Refusal
from cauce.model.time_windows import Calendar, Window, calendar_of


class Needed(NamedTuple):
    found: list[str]
    missing: list[str]
    """Keys that are needed, and that the upstream asset does not have."""


def default_mapping(upstream: Partitions, downstream: Partitions | None) -> PartitionMapping:
    if downstream is None:
        return EveryKey()
    if isinstance(upstream, TimePartitions) and isinstance(downstream, TimePartitions):
        return Overlap()
    if isinstance(upstream, MultiPartitions) != isinstance(downstream, MultiPartitions):
        return shared_dimension(upstream, downstream) or SameKey()
    return SameKey()


def shared_dimension(
    upstream: Partitions, downstream: Partitions, name: str | None = None
) -> ByDimension | None:
    """Link a side of one dimension to the other side's of this name, or else to the one that is like it."""
    pairs = [
        (DimensionLink(above, below, Overlap() if by_time else SameKey()), one == other, by_time)
        for above, one in dimensions_of(upstream).items()
        for below, other in dimensions_of(downstream).items()
        for by_time in [isinstance(one, TimePartitions) and isinstance(other, TimePartitions)]
    ]
    if name is not None:
        fitting = [link for link, _, _ in pairs if name in (link.upstream, link.downstream)]
    else:
        fitting = [link for link, same, _ in pairs if same] or [link for link, _, timed in pairs if timed]
    return ByDimension(tuple(fitting)) if len(fitting) == 1 else None


def misfit(mapping: PartitionMapping, upstream: Partitions, downstream: Partitions | None) -> str | None:
    """Say why a mapping cannot join these two, if it cannot."""
    match mapping:
        case Overlap() if downstream is not None:
            if not (isinstance(upstream, TimePartitions) and isinstance(downstream, TimePartitions)):
                return "it maps time windows, and both must be partitioned by time alone"
            if upstream.timezone != downstream.timezone:
                return f"one is partitioned in {upstream.timezone} and the other in {downstream.timezone}"
        case KeyTable(pairs):
            for side, partitions in enumerate((upstream, downstream)):
                if not isinstance(partitions, StaticPartitions):
                    return "it is a table of keys, and both must have static partitions"
                for key in sorted({pair[side] for pair in pairs} - set(partitions.keys)):
                    return f"it names the partition {key!r}, which does not exist"
        case ByDimension(links) if downstream is not None:
            above, below = dimensions_of(upstream), dimensions_of(downstream)
            for link in links:
                if link.upstream not in above or link.downstream not in below:
                    return f"one lacks its dimension, {link.upstream!r} or {link.downstream!r}"
                if fault := misfit(link.mapping, above[link.upstream], below[link.downstream]):
                    return fault
    return None


class Edge(NamedTuple):
    """A dependency on a partitioned asset."""

    upstream: Partitions
    downstream: Partitions | None
    mapping: PartitionMapping

    def upstream_keys(self, keys: Sequence[str], present: Present) -> Needed:
        """Return what these downstream partitions are made from. An unpartitioned downstream has no keys."""
        needed = Needed([], [])
        for key in dict.fromkeys(self._wanted(keys, present)):
            (needed.found if present.has(self.upstream, key) else needed.missing).append(key)
        return Needed(needed.found, []) if self._allows_missing(self.mapping) else needed

    def downstream_keys(self, keys: Sequence[str], present: Present) -> list[str]:
        """Return the downstream partitions that are made from any of these."""
        if self.downstream is None or not keys:
            return []
        return [key for key in dict.fromkeys(self._fed(keys, present)) if present.has(self.downstream, key)]

    def _wanted(self, keys: Sequence[str], present: Present) -> Sequence[str]:
        upstream, downstream = self.upstream, self.downstream
        match self.mapping:
            case LastKey():
                return [ends.last] if (ends := present.ends(upstream)) else []
            case TheseKeys(these):
                return these
            case _ if downstream is None:
                return present.keys(upstream)
            case EveryKey():
                return present.keys(upstream)
            case KeyTable(pairs):
                chosen = set(keys)
                return [above for above, below in pairs if below in chosen]
            case Overlap(start_offset, end_offset) if start_offset or end_offset or upstream != downstream:
                own, other = _calendar(downstream), _calendar(upstream)
                wanted = []
                for start, end in _spans(downstream, keys):
                    # An offset stops at the first partition and at the last.
                    start = max(own.shifted(start, start_offset), min(start, other.first))
                    if end_offset:
                        end = min(own.shifted(end, end_offset), max(end, other.limit(present.now)))
                    wanted += other.overlapping(start, end)
                return wanted
            case ByDimension():
                return [found for key in keys for found in self._across(key, present, upwards=True)]
        return keys

    def _fed(self, keys: Sequence[str], present: Present) -> Sequence[str]:
        upstream, downstream = self.upstream, self.downstream
        assert downstream is not None
        match self.mapping:
            case EveryKey():
                return present.keys(downstream)
            case LastKey() | TheseKeys():
                return [] if set(keys).isdisjoint(self._wanted((), present)) else present.keys(downstream)
            case KeyTable(pairs):
                chosen = set(keys)
                return [below for above, below in pairs if above in chosen]
            case Overlap(start_offset, end_offset) if start_offset or end_offset or upstream != downstream:
                own, fed = _calendar(downstream), []
                for start, end in _spans(upstream, keys):
                    first = own.shifted(own.floor(start), -end_offset)
                    fed += own.overlapping(first, own.shifted(_ceiling(own, end), -start_offset))
                return fed
            case ByDimension():
                return [found for key in keys for found in self._across(key, present, upwards=False)]
        return keys

    def _across(self, key: str, present: Present, *, upwards: bool) -> list[str]:
        assert isinstance(self.mapping, ByDimension) and self.downstream is not None
        above, below = dimensions_of(self.upstream), dimensions_of(self.downstream)
        parts, columns = parts_of(self.downstream if upwards else self.upstream, key), {}
        for link in self.mapping.links:
            edge = Edge(above[link.upstream], below[link.downstream], link.mapping)
            if upwards:
                columns[link.upstream] = edge._wanted([parts[link.downstream]], present)
            else:
                columns[link.downstream] = edge._fed([parts[link.upstream]], present)
        far = (above if upwards else below).items()
        return combined([columns[name] if name in columns else present.keys(one) for name, one in far])

    def _allows_missing(self, mapping: PartitionMapping) -> bool:
        if isinstance(mapping, ByDimension):
            return any(self._allows_missing(link.mapping) for link in mapping.links)
        return isinstance(mapping, Overlap) and mapping.allow_missing


def _calendar(partitions: Partitions) -> Calendar:
    if not isinstance(partitions, TimePartitions):
        raise Refusal("Only time partitions can be mapped by their windows.")
    return calendar_of(partitions)


def _ceiling(calendar: Calendar, moment: datetime) -> datetime:
    start = calendar.floor(moment)
    return start if start == moment else calendar.window_at(start).end


def _spans(partitions: Partitions, keys: Sequence[str]) -> Iterator[Window]:
    """Join the windows that touch."""
    span = None
    for window in sorted(window_of(partitions, key) for key in keys):
        if span and window.start > span.end:
            yield span
            span = None
        span = Window(span.start if span else window.start, window.end)
    if span:
        yield span
