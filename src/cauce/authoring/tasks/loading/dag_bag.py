"""``DagBag``: the DAGs of a folder, loaded in this process, as a project's own tests do."""

import os
from runpy import run_path
from typing import Any

from cauce.authoring.in_process import workflow_files
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.loading.finder import finder
from cauce.authoring.tasks.services.configuration import conf
from cauce.model.errors import describe

_loading: set[str] = set()
"""A DAG file may make a bag of its own folder."""


class DagBag:
    def __init__(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        include_examples: bool = False,
        safe_mode: bool = True,
        read_dags_from_db: bool = False,
        collect_dags: bool = True,
    ) -> None:
        """Cauce has no examples of Airflow's to include, and reads DAGs from their files in any case."""
        self.dag_folder = os.path.abspath(dag_folder or conf.get("core", "dags_folder"))  # noqa: PTH100
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        for file in workflow_files(self.dag_folder, every=not safe_mode) if collect_dags else ():
            self.process_file(file)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def size(self) -> int:
        return len(self.dags)

    def get_dag(self, dag_id: str, session: object = None) -> DAG | None:
        return self.dags.get(dag_id)

    def process_file(self, filepath: str, **_: Any) -> list[DAG]:
        if (file := os.fspath(filepath)) in _loading:
            return []
        found = []
        _loading.add(file)
        try:
            with finder.apart():
                workflows = finder.find(run_path(file, run_name="dag_file"))
            for workflow in workflows:
                workflow.compile().in_order()
                dag = workflow.dag
                if (first := self.dags.get(dag.dag_id, dag)).fileloc != dag.fileloc:
                    raise ValueError(f"The id {dag.dag_id!r} is already used in {first.fileloc}.")
                self.dags[dag.dag_id] = dag
                found.append(dag)
        except (Exception, SystemExit) as error:
            self.import_errors[file] = describe(error).trace
        finally:
            _loading.remove(file)
        return found
