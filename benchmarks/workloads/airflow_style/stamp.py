"""One task, which returns the time at which its code began."""

import time

from airflow.sdk import dag, task


@dag(schedule=None)
def stamp():
    @task
    def last():
        return time.time()

    last()


stamp()
