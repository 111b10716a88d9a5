"""Usage: dagster_run.py FILE JOB multiprocess|in_process. Prints the recorded seconds and the result."""

import json
import sys

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableJob

if __name__ == "__main__":
    file, name, executor = sys.argv[1:]
    config = {"execution": {"config": {executor: {}}}}
    instance = dg.DagsterInstance.get()
    job = ReconstructableJob.for_file(file, name)
    with dg.execute_job(job, instance, run_config=config, raise_on_error=True) as result:
        assert result.success
        stats = instance.get_run_stats(result.run_id)
        print(json.dumps([stats.end_time - stats.start_time, result.output_for_node("last")]))
