"""The lineage of a script that is not run."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from cauce.cli.exchange import read_mapping
from cauce.cli.terminal.output import show, show_json, show_table
from cauce.lineage.sql import Dataset, Name, Source, analyse
from cauce.lineage.sql.analysis import DIALECTS
from cauce.lineage.sqltext import dialect_of
from cauce.model.lineage import Column, Session, Statement
from cauce.model.problems import Refusal
from cauce.model.text_files import ENCODING


def explain(dialect: str, schema: Path | None, as_json: bool) -> int:
    if (spoken := dialect_of(dialect)) not in DIALECTS:
        raise Refusal(f"There is no dialect {dialect!r}. Choose from: {', '.join(DIALECTS)}.")
    tables = dict(_tables(read_mapping(schema), schema)) if schema else {}
    if Dialect.get_or_raise(spoken).normalization_strategy is NormalizationStrategy.UPPERCASE:
        tables = {
            name: tuple(Column(one.name.upper(), one.type) if one.name.islower() else one for one in columns)
            for name, columns in tables.items()
        }
    statements = (Statement(_script(), "parsed"),)
    analysis = analyse(Session(spoken, "", statements=statements, tables=tables))

    columns = {
        f"{_label(output)}.{column}": sorted({_column(one) for one in sources})
        for output in analysis.outputs
        for column, sources in output.lineage.items()
    }
    found = {
        "inputs": sorted(map(_label, analysis.inputs)),
        "outputs": sorted(map(_label, analysis.outputs)),
    }
    if as_json:
        unparsed = [{"sql": one.sql, "reason": one.reason} for one in analysis.unparsed]
        show_json({**found, "columns": columns, "unparsed": unparsed})
    else:
        show(f"Reads:  {', '.join(found['inputs']) or 'nothing'}")
        show(f"Writes: {', '.join(found['outputs']) or 'nothing'}")
        if columns:
            show("")
            show_table(["COLUMN", "FROM"], [(name, ", ".join(sources)) for name, sources in columns.items()])
        for one in analysis.unparsed:
            show(f"\nNot parsed. {one.reason}\n{one.sql}")
    return 1 if analysis.unparsed else 0


def _script() -> str:
    if sys.stdin.isatty():
        raise Refusal(
            "Give the SQL on standard input, as in `cauce lineage sql --dialect postgres < query.sql`."
        )
    data = sys.stdin.buffer.read()
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else ENCODING)
    except UnicodeDecodeError as error:
        raise Refusal(f"The SQL is not UTF-8: see byte {error.start}.") from None
    # Or a comment would run on to the end.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _tables(level: dict[Any, Any], file: Path, above: str = "") -> Iterator[tuple[str, tuple[Column, ...]]]:
    """A table's name may be dotted, or nested under its database and schema."""
    for name, inside in level.items():
        if isinstance(inside, list) and all(isinstance(one, str) for one in inside):
            inside = dict.fromkeys(inside)
        values = list(inside.values()) if isinstance(inside, dict) else []
        if values and all(isinstance(one, str | None) for one in values):
            yield f"{above}{name}", tuple(Column(str(column), kind) for column, kind in inside.items())
        elif values and all(isinstance(one, dict | list) for one in values) and above.count(".") < 2:
            yield from _tables(inside, file, f"{above}{name}.")
        else:
            raise Refusal(
                f'{file}: {above}{name} should have columns and their types, as in {{"id": "int"}}.'
            )


def _label(dataset: Dataset | Name) -> str:
    is_local = dataset.namespace in ("", "file")
    return dataset.name if is_local else f"{dataset.namespace}/{dataset.name.lstrip('/')}"


def _column(source: Source) -> str:
    return f"{_label(source.dataset)}.{source.column}"
