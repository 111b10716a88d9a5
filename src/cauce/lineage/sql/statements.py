"""What each kind of statement reads and writes."""

from dataclasses import dataclass, field

from sqlglot import exp

from cauce.lineage.naming import Name
from cauce.lineage.sql.catalog import Catalog, is_temporary
from cauce.lineage.sql.parsing import SearchPath
from cauce.lineage.sql.queries import Queries
from cauce.lineage.sql.relations import REST, Field, Relation, Unreadable, merged, used
from cauce.lineage.sql.results import Change
from cauce.lineage.sql.scopes import Scope
from cauce.model.lineage import IN_MEMORY, Column


@dataclass
class Write:
    name: Name
    rows: Relation = field(default_factory=Relation)
    change: Change | None = None
    columns: tuple[Column, ...] | None = None
    """What it has afterwards, if the statement changes that. Empty if they are not known."""
    previous: Name | None = None


class Effects:
    """Of one statement. The catalog's tables are left as they were."""

    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        self.catalog = catalog
        self.queries = Queries(catalog, self._change)
        self.reads = self.queries.reads
        self.writes: list[Write] = []
        self._statement(tree)
        # A statement reads its own target only if it takes values from there.
        for write in self.writes:
            self.reads += (source.dataset for one in write.rows.fields for source in one.sources)

    def _statement(self, tree: exp.Expr) -> None:
        match tree:
            case exp.Query() | exp.Values() | exp.Pivot() | exp.Summarize() | exp.DML() if not isinstance(
                tree, exp.Copy
            ):
                rows = self.queries.query(tree, None)
                first = tree
                while isinstance(first, exp.SetOperation):
                    first = first.this
                if (into := first.args.get("into")) and isinstance(first, exp.Select):
                    name = self.catalog.locate(into.this, bool(into.args.get("temporary")), creating=True)
                    self._define(name, rows, "CREATE")
            case exp.Create(kind="TABLE" | "VIEW"):
                self._create(tree)
            case exp.Copy():
                self._copy(tree)
            case exp.MultitableInserts():
                self._insert_all(tree)
            case exp.Drop(kind="TABLE" | "VIEW"):
                for table in tree.args["tables"]:
                    self._write(self.catalog.locate(table), change="DROP")
            case exp.TruncateTable():
                for table in tree.expressions:
                    self._write(self.catalog.locate(table), change="TRUNCATE")
            case exp.Alter():
                self._alter(tree)
            case exp.Use() | exp.Attach() | SearchPath():
                self._move(tree)
            case exp.Set():
                self.queries.sources(tree.find_all(exp.Subquery), Scope())
            case _:
                raise Unreadable("It is not a kind of statement that is known to read or write tables.")

    def _write(self, name: Name | None, rows: Relation | None = None, change: Change | None = None) -> None:
        if name:
            self.writes.append(Write(name, rows or Relation(), change))

    def _define(self, name: Name | None, rows: Relation, change: Change) -> None:
        if name:
            known = all(one.name not in ("", REST) for one in rows.fields)
            columns = tuple(Column(one.name, one.type) for one in rows.fields) if known else ()
            self.writes.append(Write(name, rows, change, columns))

    def _target(self, node: exp.Expr) -> tuple[exp.Table, list[str]]:
        """A table, and the columns listed after it."""
        table, listed = (node.this, node.expressions) if isinstance(node, exp.Schema) else (node, [])
        if not isinstance(table, exp.Table):
            raise Unreadable("What it writes is not a table.")
        return table, [self.catalog.spell(one) for one in listed] or self.queries.aliases(table)

    def _placed(self, rows: Relation, name: Name | None, listed: list[str]) -> Relation:
        """The rows under the names of the columns that they go into, in order."""
        target = self.catalog.relation(name)
        names = [target.column(one).name for one in listed]
        if not listed and target.is_known:
            names = [one.name for one in target.fields]
        return Relation([rows.at(at)._replace(name=one) for at, one in enumerate(names)], rows.influences)

    def _change(self, node: exp.Expr, outer: Scope) -> Relation:
        """Note an INSERT, UPDATE, DELETE or MERGE, and give what it returns."""
        scope = self.queries.enter(node, outer)
        start = len(self.writes)
        if isinstance(node, exp.Insert):
            self._insert(node, scope)
        elif isinstance(node, exp.Merge):
            self._merge(node, scope)
        else:
            self._update_or_delete(node, scope)
        if not (returning := node.args.get("returning")):
            return Relation()
        if isinstance(node, exp.Insert):
            # What comes back is what went in.
            alias, target = scope.tables[0]
            given = merged(one for write in self.writes[start:] for one in write.rows.fields)
            fields = [Relation(given).named(one.name) or one for one in target.fields]
            scope.tables[0] = alias, Relation(fields if target.is_known else fields + given)
            scope.star = scope.tables[0][1].fields
        return Relation(self.queries.project(returning.expressions, scope).fields, scope.influences)

    def _add_target(self, table: exp.Table, scope: Scope) -> Name | None:
        name = self.catalog.locate(table)
        relation = self.catalog.relation(name)
        scope.names[len(scope.tables)] = name
        scope.tables.append((self.queries.alias(table) or self.catalog.spell(table.this), relation))
        scope.star += relation.fields
        return name

    def _insert(self, node: exp.Insert, scope: Scope) -> None:
        query = node.expression or node.args.get("source")
        rows = self.queries.query(query, scope.outer) if query else Relation()
        if isinstance(node.this, exp.Directory):
            return self._write(self.catalog.file(node.this.name), rows, "OVERWRITE")
        table, listed = self._target(node.this)
        name = self._add_target(table, scope)
        if node.args.get("by_name"):
            target = self.catalog.relation(name)
            known = [rows.column(one.name) for one in target.fields] if target.is_known else rows.fields
            rows = Relation(known, rows.influences)
        else:
            rows = self._placed(rows, name, listed)
        if conflict := node.args.get("conflict"):
            proposed = Scope(scope.outer, tables=[("excluded", rows)])
            if isinstance(query, exp.Values):
                proposed.tables.append((self.queries.alias(query), rows))
            elif conflict.args.get("duplicate") and query and (from_ := query.args.get("from_")):
                self.queries.add(from_.this, proposed)
                self.queries.join(query, proposed)
            inner = Scope(proposed, tables=scope.tables)
            assigned = [one for _, one in self._assignments(conflict.expressions, inner)]
            self.queries.restrict(conflict, inner, Relation())
            rows = Relation(merged(rows.fields + assigned), rows.influences | inner.influences)
        return self._write(name, rows, "OVERWRITE" if node.args.get("overwrite") else None)

    def _insert_all(self, tree: exp.MultitableInserts) -> None:
        rows = self.queries.query(tree.args["source"], None)
        for branch in tree.expressions:
            scope = Scope(tables=[("", rows)])
            table, listed = self._target(branch.this.this)
            values = self.queries.query(branch.this.expression, scope) if branch.this.expression else rows
            chosen = rows.influences | used(self.queries.sources([branch.expression], scope), "FILTER")
            name = self.catalog.locate(table)
            self._write(name, self._placed(Relation(values.fields, chosen), name, listed))

    def _assignments(self, pairs: list[exp.Expr], scope: Scope, home: int = 0) -> list[tuple[int, Field]]:
        """What a SET clause gives each column, with the place of the column's table in the scope."""
        found = []
        for pair in pairs:
            if not isinstance(pair, exp.EQ):
                raise Unreadable("Its SET clause is not a list of assignments.")
            columns = pair.this.expressions if isinstance(pair.this, exp.Tuple) else [pair.this.unnest()]
            value = pair.expression
            if len(columns) == 1:
                values = Relation([Field("", self.queries.sources([value], scope))])
            elif isinstance(value, exp.Subquery):
                values = self.queries.query(value, scope)
                scope.influences |= values.influences
            else:
                values = Relation(
                    [Field("", self.queries.sources([one], scope)) for one in value.expressions]
                )
            for at, written in enumerate(columns):
                if not (column := written.find(exp.Column)):
                    raise Unreadable("A column's name is not in the statement's text.")
                name, places = self.catalog.spell(column), []
                if self.catalog.dialect == "mysql":  # It alone updates several tables at once.
                    having = [place for place, (_, table) in enumerate(scope.tables) if table.named(name)]
                    places = scope.places(column.table) if column.table else having
                place = places[0] if places else home
                found.append((place, Field(scope.tables[place][1].column(name).name, values.at(at).sources)))
        return found

    def _update_or_delete(self, node: exp.Expr, scope: Scope) -> None:
        start = len(self.reads)
        others = [node.args["from_"].this] if node.args.get("from_") else node.args.get("using") or []
        named = node.args.get("tables") or []
        first = node.this or named[0]
        # In `UPDATE o ... FROM orders o` and `DELETE FROM o USING orders o`, the target is one of the others.
        aliases = {one.alias_or_name.lower() for item in others for one in item.find_all(exp.Table)}
        if self.catalog.dialect in ("tsql", "mysql") and not first.alias and first.name.lower() in aliases:
            named = [first, *(join.this for join in first.args.get("joins") or ())]
        else:
            others = [first, *others]
        for item in others:
            self.queries.add(item, scope)
        targets = [place for table in named for place in scope.places(table.name)[:1]] or [0]
        assigned = self._assignments(node.expressions, scope, targets[0])
        self.queries.restrict(node, scope, Relation())
        for place in dict.fromkeys([place for place, _ in assigned] or targets):
            if place not in scope.names:
                raise Unreadable("What it writes is not a table.")
            if name := scope.names[place]:
                del self.reads[self.reads.index(name, start)]
            self._write(name, Relation([one for at, one in assigned if at == place], scope.influences))

    def _merge(self, node: exp.Merge, scope: Scope) -> None:
        name = self._add_target(self._target(node.this)[0], scope)
        self.queries.add(node.args["using"], scope)
        target, source = scope.tables[0][1], Scope(scope.outer, tables=scope.tables[1:])
        whole = scope.tables[1][1]
        matching = self.queries.sources([node.args.get("on")], scope)
        scope.influences |= used(matching, "JOIN")
        fields: list[Field] = []
        for when in node.args["whens"].expressions:
            then = when.args["then"]
            sees = source if isinstance(then, exp.Insert) else scope
            condition = self.queries.sources([when.args.get("condition"), then.args.get("where")], sees)
            scope.influences |= used(condition, "FILTER")
            if isinstance(then, exp.Insert) and isinstance(then.expression, exp.Tuple):
                values = [
                    Field("", self.queries.sources([one], source)) for one in then.expression.expressions
                ]
                listed = [self.catalog.spell(one) for one in then.this.expressions] if then.this else []
                fields += self._placed(Relation(values), name, listed).fields
            elif isinstance(then, exp.Update) and isinstance(then.expressions, list) and then.find(exp.EQ):
                fields += (one for _, one in self._assignments(then.expressions, scope))
            elif isinstance(then, exp.Insert | exp.Update) and then.find(exp.Star):
                fields += (
                    [whole.column(one.name) for one in target.fields] if target.is_known else whole.fields
                )
            elif isinstance(then, exp.Insert | exp.Update) and "DEFAULT" not in then.sql().upper():
                fields += self._placed(whole, name, []).fields
        self._write(name, Relation(merged(fields), scope.influences | source.influences))

    def _create(self, tree: exp.Create) -> None:
        table = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
        name = self.catalog.locate(table, bool(tree.find(exp.TemporaryProperty)), creating=True)
        fields: list[Field] = []
        parts = [*tree.this.expressions, *getattr(tree.args.get("properties"), "expressions", ())]
        for part in parts:
            if isinstance(part, exp.LikeProperty):
                model = self.catalog.relation(self.catalog.locate(part.this))
                fields += (one._replace(sources=frozenset()) for one in model.fields)
            elif isinstance(part, exp.InheritsProperty):
                fields.insert(0, Field(REST))
            elif isinstance(part, exp.ColumnDef | exp.Identifier | exp.Literal):
                kind = part.args.get("kind")
                fields.append(
                    Field(self.catalog.spell(part), type=kind.sql(self.catalog.dialect) if kind else None)
                )
        rows = Relation(fields or [Field(REST)])
        if query := tree.expression or getattr(tree.args.get("clone"), "this", None):
            start = len(self.reads)
            rows = self.queries.query(query, self.queries.enter(tree, None))
            if self.catalog.dialect == "mysql" and tree.kind == "TABLE":
                rows = Relation(merged(fields + rows.fields), rows.influences) if fields else rows
            else:
                rows = rows.renamed([one.name for one in fields])
            if (data := tree.find(exp.WithDataProperty)) and data.args.get("no") and tree.kind == "TABLE":
                rows = Relation([one._replace(sources=frozenset()) for one in rows.fields])
                del self.reads[start:]
        is_there = name and (name in self.catalog.temporary or self.catalog.columns(name))
        if is_there and tree.args.get("exists") and not tree.expression:
            return self._write(name)
        return self._define(name, rows, "OVERWRITE" if tree.args.get("replace") else "CREATE")

    def _copy(self, tree: exp.Copy) -> None:
        places = tree.args.get("files") or []
        files = [self.catalog.file(one.name) for one in places if one.is_string and one.name != "/dev/stdout"]
        inwards = tree.args.get("kind")
        if not inwards and isinstance(tree.this, exp.Subquery):
            rows = self.queries.query(tree.this, None)
        elif tree.this.is_string or tree.this.name.startswith("@"):  # Snowflake unloads INTO a place.
            rows, inwards = self.queries.query(places[0], None), False
            files = [self.catalog.file(tree.this.name)] if "://" in tree.this.name else []
        else:
            table, listed = self._target(tree.this)
            name = self.catalog.locate(table)
            if inwards:
                self.reads += files
                return self._write(name)
            rows = self.queries.query(table, None)
            rows = Relation([rows.column(one) for one in listed], rows.influences) if listed else rows
        for file in files:
            self._define(file, rows, "OVERWRITE")
        return None

    def _alter(self, tree: exp.Alter) -> None:
        if not (name := self.catalog.locate(tree.this)):
            return None
        before = self.catalog.relation(name)
        fields = (
            before.fields if is_temporary(name) else [f._replace(sources=frozenset()) for f in before.fields]
        )
        for action in tree.args["actions"] or [None]:
            match action:
                case exp.AlterRename():
                    table = action.this.copy()
                    if not table.db and self.catalog.dialect != "mysql":
                        table.set("db", tree.this.args.get("db"))
                        table.set("catalog", tree.this.args.get("catalog"))
                    new = self.catalog.locate(table, creating=True)
                    if is_temporary(name) or (not table.db and self.catalog.dialect != "mysql"):
                        above = name.name.rpartition(".")[0]
                        new = Name(name.namespace, f"{above}.{self.catalog.spell(table.this)}".lstrip("."))
                    self.reads.append(name)
                    self._define(new, before, "RENAME")
                    self.writes[-1].previous = name
                    return None
                case exp.Query():
                    return self._define(name, self.queries.query(action, None), "OVERWRITE")
                case exp.ColumnDef() if not action.args.get("position"):
                    kind = action.kind.sql(self.catalog.dialect) if action.kind else None
                    fields = merged([*fields, Field(self.catalog.spell(action), type=kind)])
                case exp.Drop(kind="COLUMN"):
                    gone = {one.name.lower() for one in action.args["tables"]}
                    fields = [one for one in fields if one.name.lower() not in gone]
                case exp.RenameColumn():
                    old, to = (
                        before.named(self.catalog.spell(action.this)),
                        self.catalog.spell(action.args["to"]),
                    )
                    fields = [
                        one._replace(name=to) if old and one.name == old.name else one for one in fields
                    ]
                case exp.AddConstraint() | exp.AlterColumn() | exp.Drop() | exp.AlterSet():
                    pass
                case _:
                    fields = [Field(REST), *fields]
        return self._define(name, Relation(fields), "ALTER")

    def _move(self, tree: exp.Expr) -> None:
        """Follow a statement that changes what later names mean."""
        catalog = self.catalog
        if isinstance(tree, SearchPath):
            catalog.schemas = tuple(map(catalog.spell, tree.expressions))
        elif isinstance(tree, exp.Attach):
            place = tree.this.unalias()
            alias = tree.this.alias or place.name.rpartition("/")[2].partition(".")[0]
            if place.is_string and not any(one.name.upper() == "TYPE" for one in tree.expressions):
                path = IN_MEMORY if place.name in ("", IN_MEMORY) else catalog.file(place.name).name
                catalog.attached.setdefault(alias.lower(), f"{catalog.dialect}://{path}")
        elif tree.text("kind").upper() not in ("ROLE", "WAREHOUSE"):
            first, *rest = map(catalog.spell, tree.this.parts)
            if first.lower() in catalog.attached:
                catalog.use(first, tuple(rest))
            elif rest:
                catalog.database, catalog.schemas = first, tuple(rest)
            elif tree.text("kind").upper() == "SCHEMA" or (
                catalog.dialect == "duckdb" and first != catalog.database
            ):
                catalog.schemas = (first,)
            else:
                catalog.database = first
