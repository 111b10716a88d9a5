"""Decides which file a workflow belongs to, when several have its id."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Self

from cauce.model.messages import Code
from cauce.model.problems import Place, Problem
from cauce.model.spec import WorkflowSpec


class Claim(NamedTuple):
    place: Place
    rank: tuple[int, int]
    """Of a file and those that import the workflow from it, the highest has the whole of it."""

    @classmethod
    def of(cls, spec: WorkflowSpec, code: Code) -> Self:
        if spec.style == "airflow":
            return cls(spec.place, (len(spec.nodes), spec.place.file == code.file))
        # A job gets its schedules and resources from the file that gathers the definitions.
        return cls(spec.place, (bool(spec.starters), len(code.sources)))


def judge(
    id: str, claims: Mapping[str, Claim], incumbent: str | None = None
) -> tuple[str, dict[str, Problem]]:
    """Return the file whose workflow stands, and an error for each file that defines another."""
    origins = defaultdict(list)
    for file, claim in sorted(claims.items()):
        origins[claim.place.file if claim.place.file in claims else file].append(file)
    first = next((origin for origin, files in origins.items() if incumbent in files), min(origins))
    winner = max(origins.pop(first), key=lambda file: (claims[file].rank, file == incumbent))

    def place(file: str) -> Place:
        return claims[file].place if claims[file].place.file == file else Place(file)

    return winner, {
        origin: Problem(
            f"The id {id!r} is already used at {place(first)}, so the one in {origin} is left out. "
            "Rename one of them.",
            place(origin),
        )
        for origin in origins
    }
