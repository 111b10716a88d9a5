from cauce.scheduler.graphs import graph_of
from cauce.store.catalog import versions
from cauce.store.database import Database
from tests.support.driving import code_of
from tests.support.specs import node, workflow


def test_a_workflow_that_is_edited_often_keeps_only_its_newest_graphs(cauce):
    code = code_of(cauce.write(""))
    specs = [workflow(node("a"), id="steady"), *(workflow(node(f"n{n}"), id="edited") for n in range(20))]
    with Database(None) as database, database.write() as connection:
        ids = [versions.save(connection, spec, code, 0) for spec in specs]
        graphs = [graph_of(connection, id) for id in ids]
        assert graph_of(connection, ids[0]) is graphs[0]
        assert graph_of(connection, ids[-1]) is graphs[-1]
        assert graph_of(connection, ids[1]) is not graphs[1]
