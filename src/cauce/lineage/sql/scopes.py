"""Which table or column a name means, at one place in a statement."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from cauce.lineage.naming import Name
from cauce.lineage.sql.relations import Field, Relation, Sources, used


@dataclass
class Scope:
    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    tables: list[tuple[str, Relation]] = field(default_factory=list)
    names: dict[int, Name | None] = field(default_factory=dict)
    """The dataset of those that are one, by their place in ``tables``."""
    star: list[Field] = field(default_factory=list)
    shared: dict[str, Field] = field(default_factory=dict)
    """The columns that USING or NATURAL made one."""
    selected: Relation = field(default_factory=Relation)
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    influences: Sources = frozenset()

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def places(self, alias: str) -> list[int]:
        exact = [at for at, (name, _) in enumerate(self.tables) if name == alias]
        return exact or [at for at, (name, _) in enumerate(self.tables) if name.lower() == alias.lower()]

    def table(self, alias: str, schema: str = "") -> Relation | None:
        for scope in self.outwards():
            places = scope.places(alias)
            if len(places) > 1:
                ending = f".{schema}.{alias}"
                places = [
                    at for at in places if (name := scope.names.get(at)) and f".{name.name}".endswith(ending)
                ]
            if places:
                return scope.tables[places[0]][1]
        return None

    def column(self, name: str) -> Field:
        """With no sources if it could be in more than one table."""
        for scope in self.outwards():
            if name.lower() in scope.shared:
                return scope.shared[name.lower()]
            for exactly in (True, False):
                for _, relation in scope.tables:
                    if found := relation.named(name, exactly):
                        return found
            if found := scope.selected.named(name):
                return found
            if places := scope.places(name):
                whole = scope.tables[places[0]][1]
                if whole.is_known:
                    return Field(name, used(all_of(whole.fields), "TRANSFORMATION"))
            if unknown := [relation for _, relation in scope.tables if not relation.is_known]:
                return unknown[0].column(name) if len(unknown) == 1 else Field(name)
        return Field(name)


def all_of(fields: Iterable[Field]) -> Sources:
    return frozenset(source for one in fields for source in one.sources)
