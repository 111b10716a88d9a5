"""One task makes a DataFrame of 1 GB, and the next reads all of it."""

import numpy as np
import pandas as pd
from airflow.sdk import dag, task


@task
def make():
    return pd.DataFrame(np.ones((12_500_000, 10), dtype=np.int64), copy=False)


@task(task_id="last")
def total(frame):
    return int(frame.to_numpy().sum())


@dag(schedule=None)
def dataframe():
    total(make())


dataframe()
