"""Following a query's columns back to the tables that it reads."""

import re
from collections.abc import Callable, Iterable

from sqlglot import exp

from cauce.lineage.naming import Name
from cauce.lineage.sql.catalog import Catalog
from cauce.lineage.sql.relations import REST, Field, Relation, Sources, Unreadable, merged, stronger, used
from cauce.lineage.sql.results import Subtype
from cauce.lineage.sql.scopes import Scope, all_of

_MASKS = (exp.Count, exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA2)
_READS_FILES = re.compile(r"read_(csv|parquet|(nd)?json|text|blob|xlsx|avro)\w*|(parquet|delta|iceberg)_scan")
_FILE = re.compile(r"/|\.(?:[ct]sv|txt|parquet|(?:nd)?jsonl?|xlsx|gz|zst)$", re.I)
# By kind of node and argument: the parts of an expression that steer its value, but are not in it.
_STEERS: dict[tuple[type, str], Subtype] = {
    (exp.If, "this"): "CONDITIONAL",
    (exp.Case, "this"): "CONDITIONAL",
    (exp.Filter, "expression"): "CONDITIONAL",
    (exp.Window, "partition_by"): "WINDOW",
    (exp.Window, "order"): "WINDOW",
}
_CLAUSES: dict[str, Subtype] = {
    "where": "FILTER",
    "prewhere": "FILTER",
    "connect": "JOIN",
    "group": "GROUP_BY",
    "distinct": "GROUP_BY",
    "having": "FILTER",
    "qualify": "FILTER",
    "order": "SORT",
    "limit": "FILTER",
}


class Queries:
    def __init__(self, catalog: Catalog, change: Callable[[exp.Expr, Scope], Relation]) -> None:
        self.catalog = catalog
        self.reads: list[Name] = []
        self._change = change

    def enter(self, node: exp.Expr, outer: Scope | None) -> Scope:
        """Open a scope that has the node's common table expressions."""
        named = Scope(outer)
        with_ = node.args.get("with_")
        for cte in with_.expressions if with_ else ():
            name, columns, body = self.alias(cte), self.aliases(cte), cte.this.unnest()
            recurs = cte.parent.args.get("recursive") or self.catalog.dialect in ("sqlite", "tsql", "oracle")
            if recurs and isinstance(body, exp.Union):
                named.ctes[name] = Relation([Field(REST)])
                named.ctes[name] = self.query(body.this, named).renamed(columns)
                # Each round can carry a value one column further.
                for _ in named.ctes[name].fields:
                    before, named.ctes[name] = named.ctes[name], self.query(body, named).renamed(columns)
                    if before == named.ctes[name]:
                        break
            else:
                named.ctes[name] = self.query(cte.this, named).renamed(columns)
        return Scope(named)

    def alias(self, node: exp.Expr) -> str:
        alias = node.args.get("alias")
        alias = alias.this if isinstance(alias, exp.TableAlias) else alias
        return self.catalog.spell(alias) if alias else ""

    def aliases(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        return [self.catalog.spell(one) for one in alias.columns] if isinstance(alias, exp.TableAlias) else []

    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        if isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            return self._change(node, Scope(outer))
        scope = self.enter(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._combine(node, scope)
        if isinstance(node, exp.Subquery | exp.Summarize):
            found = self.query(node.this, scope)
            return found if isinstance(node, exp.Subquery) else Relation([Field(REST)])
        if isinstance(node, exp.Values):
            rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
            fields = [Field("", self.sources(cells, scope)) for cells in zip(*rows, strict=False)]
            return Relation(fields, scope.influences)
        if isinstance(node, exp.Pivot):
            self.add(node.this, scope)
            return self._pivot(node, Relation(scope.star, scope.influences))
        if isinstance(node, exp.Table):
            self.add(node, scope)
            return Relation(scope.star, scope.influences)
        raise Unreadable(f"Its rows come from something that is not a query ({node.key}).")

    def _combine(self, node: exp.SetOperation, scope: Scope) -> Relation:
        steps = [node]
        while isinstance(steps[-1].this, exp.SetOperation):  # Generated SQL has thousands in a row.
            steps.append(steps[-1].this)
        left = self.query(steps[-1].this, scope)
        for step in reversed(steps):
            right = self.query(step.expression, scope)
            influences = left.influences | right.influences
            if isinstance(step, exp.Except):
                left = Relation(left.fields, influences | used(all_of(right.fields), "FILTER"))
            elif step.args.get("by_name") or [one.name for one in left.fields + right.fields] == [REST] * 2:
                left = Relation(merged(left.fields + right.fields), influences)
            else:
                fields = [
                    one._replace(sources=one.sources | right.at(at).sources) if left.at(at) is one else one
                    for at, one in enumerate(left.fields)
                ]
                left = Relation(fields, influences)
        return left

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        if from_ := node.args.get("from_"):
            self.add(from_.this, scope)
        self.join(node, scope)
        for lateral in node.args.get("laterals") or ():
            self.add(lateral, scope)
        scope.windows = {one.name.lower(): one for one in node.args.get("windows") or ()}
        result = self.project(node.expressions, scope)
        self.restrict(node, scope, result)
        return Relation(result.fields, scope.influences)

    def project(self, expressions: list[exp.Expr], scope: Scope) -> Relation:
        fields: list[Field] = []
        for one in expressions:
            if isinstance(one, exp.Star):
                fields += self._star(one, scope.star, scope)
            elif isinstance(one, exp.Column) and isinstance(one.this, exp.Star):
                table = scope.table(self.catalog.spell(one.args["table"]), one.db)
                fields += self._star(one.this, table.fields if table else [Field(REST)], scope)
            elif one.find(exp.Columns) or (isinstance(one, exp.Dot) and one.is_star):
                fields.append(Field(REST))
            else:
                fields.append(self.field(one, scope))
                # In a table whose columns are not known, a name is more likely to be one of those.
                if isinstance(one, exp.Alias) and all(table.is_known for _, table in scope.tables):
                    scope.selected.fields.append(fields[-1])
        return Relation(fields)

    def _star(self, star: exp.Star, fields: list[Field], scope: Scope) -> list[Field]:
        if star.args.get("ilike"):
            return [Field(REST)]
        without = {one.name.lower() for one in star.args.get("except_") or ()}
        replaced = {one.alias.lower(): self.field(one, scope) for one in star.args.get("replace") or ()}
        renamed = {one.this.name.lower(): self.alias(one) for one in star.args.get("rename") or ()}
        kept = [replaced.pop(one.name.lower(), one) for one in fields if one.name.lower() not in without]
        kept = [one._replace(name=renamed.pop(one.name.lower(), one.name)) for one in kept]
        among_rest = [Relation(fields).column(old)._replace(name=new) for old, new in renamed.items()]
        return [*kept, *replaced.values(), *among_rest]

    def restrict(self, node: exp.Expr, scope: Scope, result: Relation) -> None:
        """Note what the clauses that choose, group and sort rows use."""
        for key, subtype in _CLAUSES.items():
            if not isinstance(clause := node.args.get(key), exp.Expr):
                continue
            if key in ("group", "distinct", "having", "qualify", "order"):
                scope.selected = result
            for term in clause.iter_expressions():
                term = term.this if isinstance(term, exp.Ordered) else term
                if key in ("group", "order") and term.is_int:
                    sources = result.at(int(term.name) - 1).sources if term.name.isdigit() else frozenset()
                elif (
                    key == "order"
                    and isinstance(term, exp.Column)
                    and not term.table
                    and result.named(term.name)
                ):
                    sources = result.column(term.name).sources
                else:
                    sources = self.sources([term], scope)
                scope.influences |= used(sources, subtype)

    def join(self, node: exp.Expr, scope: Scope) -> None:
        for join in node.args.get("joins") or ():
            left, count = Relation(scope.star), len(scope.star)
            scope.star = list(scope.star)
            self.add(join.this, scope)
            right = Relation(scope.star[count:])
            shared = [self.catalog.spell(one) for one in join.args.get("using") or ()]
            if join.method == "NATURAL":
                shared = [one.name for one in left.fields if one.name != REST and right.named(one.name)]
            for name in shared:
                both = left.column(name).sources | right.column(name).sources
                scope.shared[name.lower()] = left.column(name)._replace(sources=both)
                scope.influences |= used(both, "JOIN")
            if join.kind in ("SEMI", "ANTI"):
                scope.star = left.fields
            elif shared:
                lowered = [name.lower() for name in shared]
                scope.star = [one for one in scope.star if one.name.lower() not in lowered]
                if self.catalog.dialect in ("sqlite", "duckdb") and left.is_known:
                    scope.star[: count - len(shared)] = [
                        scope.shared.get(f.name.lower(), f) for f in left.fields
                    ]
                else:
                    scope.star[:0] = [scope.shared[name] for name in lowered]
            conditions = self.sources([join.args.get("on"), join.args.get("match_condition")], scope)
            scope.influences |= used(conditions, "JOIN")

    def add(self, node: exp.Expr, scope: Scope) -> None:
        """Bring one item of a FROM clause into the scope."""
        alias = self.alias(node)
        if isinstance(node, exp.Subquery) and not alias and isinstance(node.this, exp.Table):
            self.add(node.this, scope)
        else:
            relation = self._rows(node, scope).renamed(self.aliases(node))
            if isinstance(node, exp.Unnest) and isinstance(node.args.get("offset"), exp.Identifier):
                relation.fields.append(Field(self.catalog.spell(node.args["offset"])))
            for pivot in node.args.get("pivots") or ():
                relation, alias = self._pivot(pivot, relation), self.alias(pivot) or alias
            if not alias and isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
                alias = self.catalog.spell(node.this)
            scope.tables.append((alias, relation))
            scope.star += relation.fields
            scope.influences |= relation.influences
        self.join(node, scope)

    def _rows(self, node: exp.Expr, scope: Scope) -> Relation:
        inner = node.this if isinstance(node, exp.Table | exp.Lateral) else node
        if isinstance(inner, exp.Query | exp.Values | exp.Pivot | exp.Table):
            sees_siblings = isinstance(node, exp.Lateral) or self.catalog.dialect == "duckdb"
            return self.query(inner, scope if sees_siblings else scope.outer)
        if files := self._files(inner):
            self.reads += files
            return Relation(merged(one for name in files for one in self.catalog.relation(name).fields))
        if isinstance(inner, exp.Func | exp.Unnest) or (node.args.get("rows_from") and not inner):
            return self._function(node, inner or node, scope)
        if not isinstance(node, exp.Table):
            raise Unreadable(f"Its rows come from something that is not a table ({node.key}).")
        if not node.db and isinstance(inner, exp.Identifier):
            spelled = self.catalog.spell(inner)
            if cte := next((one.ctes[spelled] for one in scope.outwards() if spelled in one.ctes), None):
                return cte
        elif self.catalog.dialect in ("bigquery", "redshift") and (holder := scope.table(node.db)):
            return Relation([Field(REST, used(holder.column(node.name).sources, "TRANSFORMATION"))])
        if name := self.catalog.locate(node):
            self.reads.append(name)
        scope.names[len(scope.tables)] = name
        return self.catalog.relation(name)

    def _function(self, node: exp.Expr, call: exp.Expr, scope: Scope) -> Relation:
        each = [
            self.sources([one], scope, "TRANSFORMATION")
            for one in call.iter_expressions()
            if one.arg_key not in ("alias", "offset", "joins")
        ]
        if isinstance(call, exp.Unnest | exp.GenerateSeries):
            each = each if isinstance(call, exp.Unnest) else [frozenset().union(*each)]
            return Relation([Field(self.alias(node) or call.key, sources) for sources in each])
        return Relation([Field(REST, frozenset().union(*each))])

    def _files(self, node: exp.Expr | None) -> list[Name]:
        if self.catalog.dialect != "duckdb":
            return []
        if isinstance(node, exp.Identifier):
            return [self.catalog.file(node.name)] if node.quoted and _FILE.search(node.name) else []
        if not isinstance(node, exp.Func):
            return []
        anonymous = isinstance(node, exp.Anonymous)
        if not _READS_FILES.fullmatch((node.name if anonymous else node.sql_name()).lower()):
            return []
        first = node.expressions[0] if anonymous or not node.this else node.this
        paths = first.expressions if isinstance(first, exp.Array) else [first]
        if not all(one.is_string for one in paths):
            raise Unreadable("A file's name is not in the statement's text.")
        return [self.catalog.file(one.name) for one in paths]

    def _pivot(self, pivot: exp.Expr, relation: Relation) -> Relation:
        """The columns that a pivot makes depend on the data."""
        mentioned = {one.name.lower() for one in pivot.find_all(exp.Column)}
        grouped = [relation.column(one.name) for one in getattr(pivot.args.get("group"), "expressions", ())]
        kept = grouped or [one for one in relation.fields if one.name.lower() not in {*mentioned, REST}]
        values = pivot.args.get("using") or ([] if pivot.args.get("unpivot") else pivot.expressions)
        made = self.sources(values, Scope(tables=[("", relation)])) if grouped or relation.is_known else ()
        return Relation([*kept, Field(REST, frozenset(made))], relation.influences)

    def field(self, node: exp.Expr, scope: Scope) -> Field:
        value = node.unalias()
        while isinstance(value, exp.Paren):
            value = value.this
        if isinstance(value, exp.Column):
            found = self._column(value, scope)
            written = value.name if self.catalog.dialect == "mysql" else found.name
            return found._replace(name=self.alias(node) or written)
        name, kind = self.alias(node), None
        if isinstance(value, exp.Cast):
            kind = value.to.sql(self.catalog.dialect)
        if not name and self.catalog.dialect == "postgres":
            while isinstance(value, exp.Cast | exp.Window | exp.Filter):
                value = value.this
            if isinstance(value, exp.Column):
                name = self.catalog.spell(value)
            elif isinstance(value, exp.Func) and (call := re.match(r"(\w+)\(", value.sql("postgres"))):
                name = call[1].lower()
        return Field(name, self.sources([node.unalias()], scope), kind)

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        *above, name = (self.catalog.spell(part) for part in node.parts)
        if not above:
            is_keyword = name.upper() == "DEFAULT" and not node.this.args.get("quoted")
            is_parameter = name.startswith("$")
            return Field(name) if is_keyword or is_parameter else scope.column(name)
        if table := scope.table(above[-1], ".".join(above[:-1])):
            return Field("", all_of(table.fields)) if name == REST else table.column(name)
        # A member of a struct.
        holder = scope.table(above[0]) if len(above) > 1 else None
        whole = holder.column(above[1]) if holder else scope.column(above[0])
        return Field(name, used(whole.sources, "TRANSFORMATION"))

    def sources(self, nodes: Iterable[exp.Expr | None], scope: Scope, how: Subtype = "IDENTITY") -> Sources:
        found: Sources = frozenset()
        todo = [(node, how, False) for node in nodes if node]
        while todo:
            node, how, masking = todo.pop()
            if isinstance(node, exp.Column):
                found |= used(self._column(node, scope).sources, how, masking)
            elif isinstance(node, exp.Query | exp.Values):
                inner = self.query(node, scope)
                if isinstance(node.parent, exp.Exists):
                    found |= used(inner.influences, stronger(how, "CONDITIONAL"))
                else:
                    found |= used(all_of(inner.fields), how, masking)
                    scope.influences |= inner.influences
            elif (
                isinstance(node, exp.Anonymous)
                and node.name.upper() in ("VALUES", "VALUE")
                and scope.table("excluded")
            ):
                proposed = scope.table("excluded") or Relation()
                found |= used(proposed.column(node.expressions[0].name).sources, how, masking)
            else:
                if not isinstance(node, exp.Paren):
                    how = stronger(how, "AGGREGATION" if _aggregates(node) else "TRANSFORMATION")
                masking = masking or isinstance(node, _MASKS)
                if isinstance(node, exp.Window) and (window := scope.windows.get(node.alias.lower())):
                    todo.append((window, how, masking))
                for part in node.iter_expressions():
                    steers = _STEERS.get((type(node), part.arg_key or ""))
                    todo.append((part, stronger(how, steers) if steers else how, masking))
        return found


def _aggregates(node: exp.Expr) -> bool:
    picks = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
    return isinstance(node, exp.AggFunc) and not isinstance(node, picks)
