"""Reading the run that `dag.test()` returns."""


def _label(ti):
    return ti.task_id if ti.map_index < 0 else f"{ti.task_id}[{ti.map_index}]"


def states(run):
    return {_label(ti): ti.state for ti in run.get_task_instances()}


def values(run):
    """Fails on the first task that did, with that task's exception."""
    for error in run.errors.values():
        raise error
    return {_label(ti): ti.xcom_pull(ti.task_id, map_indexes=ti.map_index) for ti in run.get_task_instances()}


def errors(run):
    return {name: str(error) for (name, _), error in run.errors.items()}
