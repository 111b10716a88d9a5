from datetime import UTC, datetime

from sqlalchemy import select

from cauce.model.messages import Code
from cauce.model.spec import Deadline
from cauce.model.starters import Schedule
from cauce.scheduler import launch
from cauce.store import tables
from cauce.store.catalog import versions
from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.specs import node, run_info, workflow

CODE = Code("flow.py", "/", sources={"flow.py": b""})


def test_moving_values_make_no_version_and_anything_else_does(each_store):
    def spec(day, tasks="ab", param="default", after="epoch"):
        moment = datetime(2024, 1, day, tzinfo=UTC)
        return workflow(
            *(node(name, doc=str(moment)) for name in tasks),
            starters=(Schedule("once", start=moment, end=moment),),
            deadlines=(Deadline(moment.timestamp(), after),),
            config_schema={"properties": {param: {"default": day}}},
            doc=str(moment),
        )

    with Database.of(read_settings()) as database, database.write() as connection:

        def save(spec, code=CODE):
            return versions.save(connection, spec, code, 0.0)

        first = save(spec(1))
        assert save(spec(2, "ba")) == first
        assert versions.spec_of(connection, first) == spec(2, "ba")
        others = [
            spec(1, "a"),
            spec(1, param="description"),
            spec(1, after="created"),
            spec(2, after="created"),
        ]
        edited = Code("flow.py", "/", sources={"flow.py": b"#"})
        assert len({first, *map(save, others), save(spec(1), edited)}) == 6


def test_a_new_run_gets_a_fixed_deadline_as_it_stands(each_store):
    with Database.of(read_settings()) as database, database.write() as connection:
        for due in (4e9, 5e9):
            spec = workflow(node("a"), deadlines=(Deadline(due, "epoch"),))
            version = versions.save(connection, spec, CODE, 0.0)
            launch.queue(connection, database.sealer, run_info(str(due)), version)
        assert sorted(connection.scalars(select(tables.deadline.c.due_at))) == [4e9, 5e9]
