"""Which partitions there are at a given moment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product

from cauce.model.partitions import (
    SEPARATOR,
    Dimension,
    DynamicPartitions,
    KeyRange,
    MultiPartitions,
    Partitions,
    StaticPartitions,
    TimePartitions,
)
from cauce.model.problems import Refusal, suggest
from cauce.model.time_windows import Window, calendar_of


class UnknownPartition(Refusal):
    pass


@dataclass
class Present:
    """All that partitions depend on. It remembers its answers, which must not be changed."""

    now: datetime
    dynamic: Callable[[str], Sequence[str]]
    """Gives the stored keys of a name, in the order of their adding."""
    _keys: dict[Partitions, Sequence[str]] = field(default_factory=dict, init=False)
    _positions: dict[Partitions, dict[str, int]] = field(default_factory=dict, init=False)

    def keys(self, partitions: Partitions) -> Sequence[str]:
        if partitions not in self._keys:
            self._keys[partitions] = self._list(partitions)
        return self._keys[partitions]

    def _list(self, partitions: Partitions) -> Sequence[str]:
        match partitions:
            case TimePartitions():
                return calendar_of(partitions).keys(self.now)
            case StaticPartitions(keys):
                return keys
            case DynamicPartitions(name):
                return self.dynamic(name)
            case MultiPartitions(dimensions):
                return combined([self.keys(dimension) for _, dimension in dimensions])

    def positions(self, partitions: Partitions) -> dict[str, int]:
        if partitions not in self._positions:
            self._positions[partitions] = {key: at for at, key in enumerate(self.keys(partitions))}
        return self._positions[partitions]

    def has(self, partitions: Partitions, key: str) -> bool:
        if isinstance(partitions, MultiPartitions):
            parts = key.split(SEPARATOR)
            return len(parts) == len(partitions.dimensions) and all(
                self.has(dimension, part)
                for (_, dimension), part in zip(partitions.dimensions, parts, strict=True)
            )
        if isinstance(partitions, TimePartitions) and partitions not in self._keys:
            calendar = calendar_of(partitions)
            start = calendar.start_of(key)
            return start is not None and calendar.first <= start < calendar.limit(self.now)
        return key in self.positions(partitions)

    def ends(self, partitions: Partitions) -> KeyRange | None:
        """Return the first and the last key, if there are any."""
        if isinstance(partitions, TimePartitions):
            calendar = calendar_of(partitions)
            last = calendar.last(self.now)
            return None if last is None else KeyRange(calendar.key_of(calendar.first), calendar.key_of(last))
        keys = self.keys(partitions)
        return KeyRange(keys[0], keys[-1]) if keys else None

    def chosen(self, partitions: Partitions, choice: str | KeyRange, of: str = "it") -> list[str]:
        """Return the keys that a key or a range stands for, or refuse one that does not exist."""
        for key in [choice] if isinstance(choice, str) else [choice.first, choice.last]:
            if not self.has(partitions, key):
                raise UnknownPartition(f"{key!r} is not a partition of {of}. {self.hint(partitions, key)}")
        if isinstance(choice, str):
            return [choice]
        if keys := self._between(partitions, choice.first, choice.last):
            return keys
        raise UnknownPartition(f"The partition {choice.first!r} comes after {choice.last!r}. Swap them.")

    def _between(self, partitions: Partitions, first: str, last: str) -> list[str]:
        if isinstance(partitions, MultiPartitions):
            ends = zip(partitions.dimensions, first.split(SEPARATOR), last.split(SEPARATOR), strict=True)
            return combined([self._between(dimension, low, high) for (_, dimension), low, high in ends])
        if isinstance(partitions, TimePartitions):
            span = window_of(partitions, first).start, window_of(partitions, last).end
            return calendar_of(partitions).overlapping(*span)
        positions = self.positions(partitions)
        return list(self.keys(partitions)[positions[first] : positions[last] + 1])

    def hint(self, partitions: Partitions, key: str = "") -> str:
        """Say which keys there are, to someone who gave this one."""
        if isinstance(partitions, MultiPartitions):
            form = SEPARATOR.join(name for name, _ in partitions.dimensions)
            hints = (f"For {name}: {self.hint(dimension)}" for name, dimension in partitions.dimensions)
            return " ".join((f"A key has the form {form!r}.", *hints))
        if (ends := self.ends(partitions)) is None:
            if isinstance(partitions, DynamicPartitions):
                return f"No key has been added to {partitions.name!r} yet. Add it from a sensor or an op."
            return "There are none yet."
        near = "" if isinstance(partitions, TimePartitions) else suggest(key, self.keys(partitions))
        return f"The keys go from {ends.first!r} to {ends.last!r}.{near}"


def combined(columns: Sequence[Sequence[str]]) -> list[str]:
    return list(map(SEPARATOR.join, product(*columns)))


def dimensions_of(partitions: Partitions) -> dict[str | None, Dimension]:
    """Partitions of one dimension have no name for it."""
    if isinstance(partitions, MultiPartitions):
        return dict(partitions.dimensions)
    return {None: partitions}


def parts_of(partitions: Partitions, key: str) -> dict[str | None, str]:
    names = dimensions_of(partitions)
    return dict(zip(names, key.split(SEPARATOR, len(names) - 1), strict=False))


def time_dimension(partitions: Partitions) -> tuple[str | None, TimePartitions] | None:
    found = dimensions_of(partitions).items()
    return next(((name, one) for name, one in found if isinstance(one, TimePartitions)), None)


def window_of(partitions: Partitions, key: str) -> Window:
    """Return the time that a key covers, in UTC."""
    if (found := time_dimension(partitions)) is None:
        raise Refusal(f"The partition {key!r} has no time window, as its partitions are not by time.")
    name, dimension = found
    calendar = calendar_of(dimension)
    if (start := calendar.start_of(parts_of(partitions, key).get(name, ""))) is None:
        example = calendar.key_of(calendar.first)
        raise UnknownPartition(f"{key!r} is not the start of a time partition, such as {example!r}.")
    return calendar.window_at(start)
