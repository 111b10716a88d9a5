"""Airflow's and Dagster's words are translated at the edges, and the code behind those does not use them."""

import ast
import re
from pathlib import Path

import pytest

import cauce

ROOT = Path(cauce.__file__).parent
WORDS = "airflow|dagster|dags?|dagrun|xcoms?|ti|ops?|task instances?|execution date|map index"
THEIRS = re.compile(f"(?<![a-z])({WORDS})(?![a-z])")
EDGES = ("airflow_api", "airflow.py", "foreign_variables.py", "migrations")
"""In migrations, ``op`` is Alembic's."""
ALLOWED = (
    # Messages name our own commands, and the program that a user may have confused us with.
    "cauce dags ",
    "such as airflow",
    "a sensor or an op",
    "from a dag, for a dag",
    # A setting, which is only passed on.
    "airflow defaults",
    # The way to the edge.
    "airflow api",
)
EXCEPTIONS = {
    # Airflow's clients sign in in ways of their own.
    ("authentication.py", "airflow"),
    # The name of the module of routes.
    ("sections.py", "airflow"),
    # A folder of that name is never a project's root.
    ("folders.py", "dags"),
    ("settings.py", "airflow"),
}


def foreign_words(source):
    """Docstrings and comments may say what they like."""
    tree = ast.parse(source)
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        for _, text in ast.iter_fields(node) if id(node) not in prose else ():
            if isinstance(text, str):
                text = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text).lower()
                yield from THEIRS.findall(re.sub("|".join(ALLOWED), "", text))


def test_names_and_text_are_searched():
    source = '"""A DAG."""\nclass DagRun:\n    op_name = row["execution_date"], stop.operator, f(ti=1)'
    assert sorted(foreign_words(source)) == ["dag", "execution date", "op", "ti"]


@pytest.mark.parametrize("folder", ["model", "engine", "store", "executors", "server"])
def test_only_the_edges_speak_of_dags_and_ops(folder):
    paths = [
        one for one in (ROOT / folder).rglob("*.py") if set(EDGES).isdisjoint(one.relative_to(ROOT).parts)
    ]
    assert paths
    found = {(path.name, word) for path in paths for word in foreign_words(path.read_text())}
    assert found - EXCEPTIONS == set()
