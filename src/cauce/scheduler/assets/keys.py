"""Decides whose asset a key is, when several files define it."""

from collections import defaultdict
from collections.abc import Iterable

from cauce.model.assets import AssetSpec
from cauce.model.problems import Place, Problem


class Keys:
    """The first to claim a key has it. A file that imports that very asset is no rival."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, Place]] = defaultdict(dict)
        self._claimed: dict[str, list[str]] = {}
        self._refused: set[str] = set()

    def claim(self, file: str, assets: Iterable[AssetSpec]) -> dict[str, Problem]:
        """Replace a file's claims. Return an error for each key that is another's."""
        places = {one.key: one.place or Place(file) for one in assets if one.role != "external"}
        for key in (key for key in self._claimed.pop(file, ()) if key not in places):
            del self._places[key][file]
        for key, place in places.items():
            self._places[key][file] = place
        if places:
            self._claimed[file] = list(places)
        clashes = self._clashes(file)
        (self._refused.add if clashes else self._refused.discard)(file)
        return clashes

    def freed(self) -> set[str]:
        """Return, once, the files that were refused and would no longer be."""
        free = {file for file in self._refused if not self._clashes(file)}
        self._refused -= free
        return free

    def _clashes(self, file: str) -> dict[str, Problem]:
        rivals = ((key, self._places[key]) for key in self._claimed.get(file, ()))
        return {
            key: Problem(
                f"The asset key {key!r} is already used at {first}, so the assets of {file} are left out. "
                "Rename one, or give it a key_prefix.",
                places[file],
            )
            for key, places in rivals
            if (first := next(iter(places.values()))).file != places[file].file
        }
