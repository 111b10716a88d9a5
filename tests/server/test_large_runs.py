"""What a run's page asks of a run with more copies than it could list."""

from urllib.parse import urlencode

from cauce.store.execution import history, runs, timelines
from tests.support.api import Caller

DIVIDING = """
    from dagster import DynamicOut, DynamicOutput, job, op

    @op(out=DynamicOut())
    def split():
        for number in range(12):
            yield DynamicOutput(number, f"n{number}")

    @op
    def divide(by):
        return 1 / (by - 9)

    @job
    def flow():
        split().map(divide)
"""

HELD = """
    from airflow.sdk import DAG, task, task_group
    from gates import gate

    with DAG("flow"):
        @task(max_active_tis_per_dagrun=1)
        def first(number):
            if number == 2:
                gate("first")

        @task
        def second(_): ...

        @task
        def last(): ...

        @task_group
        def each(number):
            second(first(number))

        each.expand(number=list(range(1500))) >> last()
"""


def test_the_timeline_lists_some_copies_and_counts_the_others(api, cauce, monkeypatch):
    path = f"/api/runs/{cauce.run(cauce.write(DIVIDING))['run_id']}/timeline"

    def listed(**query):
        answer = api.get(f"{path}?{urlencode(query)}")
        assert all(len(row["attempts"]) == 1 for row in answer["tasks"])
        split, *copies = (row["label"] for row in answer["tasks"])
        assert split == "split"
        return [int(label.removeprefix("divide[n")[:-1]) for label in copies], answer["unlisted"]

    assert listed(text="n1") == (list(range(12)), None)
    monkeypatch.setattr(timelines, "MOST_COPIES", 3)
    assert listed() == ([0, 1, 2, 9], {"success": 8})
    assert listed(task="divide[n7]") == ([0, 1, 2, 7, 9], {"success": 7})
    assert listed(text="E[N1") == ([1, 9, 10, 11], {})
    assert listed(text="%") == ([9], {})
    assert listed(state="failed") == ([9], {"success": 11})


def test_the_reason_for_one_copy_is_found_without_reading_the_others(server):
    server.write(HELD)
    run = server.start().trigger("flow")
    wanted = {"each.second[0]": "success", "each.second[1]": "success", "each.first[2]": "running"}
    server.until(lambda: wanted.items() <= server.states(run).items())
    api, labels = Caller(server.url, server.token), ["each.first[1400]", "each.second[1300]", "last"]

    def reasons(query):
        answer = api.get(f"/api/runs/{run}/why?{urlencode(query)}")
        return {one["label"]: one["reason"] for one in answer["tasks"]}

    every, some = reasons([]), reasons([("task", label) for label in labels])
    assert some == {label: every[label] for label in labels}
    assert [some[label]["kind"] for label in labels] == ["max_active_copies", "upstream", "upstream"]
    read = server.read(history.around, server.read(runs.find, run).serial, labels)
    assert len(every) > 2_900 > 20 > len(read)
