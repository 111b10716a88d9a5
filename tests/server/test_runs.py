FLOW = """
    from airflow.sdk import dag, task

    @dag
    def flow():
        @task
        def talk():
            print("añb" * 5)
            return 1

        @task
        def fail(one):
            raise ValueError("no")

        @task
        def after(one): ...

        after(fail(talk()))

    flow()
"""


def labels(edited):
    return sorted(task["label"] for task in edited["touched"])


def test_a_run_is_shown_as_the_command_prints_it_with_its_events_and_logs(api, cauce):
    run = cauce.run(cauce.write(FLOW))
    path = f"/api/runs/{run['run_id'][:8]}"
    assert api.get(path) == run
    assert api.get("/api/runs?state=success&state=queued")["total"] == 0
    assert api.get("/api/runs?workflow=flow&state=failed&since=2024-01-01")["total"] == 1
    assert api.get("/api/runs?offset=1") == {"items": [], "total": 1}
    events = api.get(f"{path}/events")["items"]
    assert (events[0]["kind"], events[-1]["kind"]) == ("run_started", "run_ended")

    [log] = api.get(f"{path}/logs?task=talk")["items"]
    text, offset = "", 0
    while offset < log["size"]:
        piece = api.get(f"{path}/logs/{log['file']}?limit=5&offset={offset}")
        text, offset = text + piece["text"], piece["next_offset"]
    assert "añb" * 5 in text
    assert api("GET", f"{path}/logs/..%2F..%2Fsecret.key").status == 404
    assert api("GET", f"{path}/logs/..").status == 400
    assert "Did you mean 'talk'?" in api("GET", f"{path}/logs?task=tlk").message


def test_edits_say_what_they_touch_and_a_dry_run_changes_nothing(api, cauce):
    run = cauce.run(cauce.write(FLOW))
    path = f"/api/runs/{run['run_id']}"
    assert labels(api.post(f"{path}/retry", dry_run=True)) == ["after", "fail"]
    assert labels(api.post(f"{path}/clear", tasks=["fail"], upstream=True, dry_run=True)) == ["fail", "talk"]
    assert labels(api.post(f"{path}/mark", tasks=["fail"], state="success", dry_run=True)) == [
        "after",
        "fail",
    ]
    assert api("POST", f"{path}/cancel", {"dry_run": True}).status == 409
    assert api("POST", f"{path}/clear", {"dryrun": True}).status == 400
    assert api.get(path) == run

    assert api.post(f"{path}/mark", tasks=["fail"], state="success")["run"]["state"] == "queued"
    assert [task["state"] for task in api.get(path)["tasks"]] == ["success", "success", "waiting"]
    assert [(task["id"], task["reason"]["kind"]) for task in api.get(f"{path}/why")["tasks"]] == [
        ("after", "no_server")
    ]
    assert [task["reason"] for task in api.get(f"{path}/why?task=talk")["tasks"]] == [None]
    assert api("POST", f"{path}/retry").status == 409
    would = api.post(f"{path}/cancel", dry_run=True)
    assert (labels(would), would["run"]["state"]) == (["after"], "queued")
    assert api.post(f"{path}/cancel")["run"]["state"] == "cancelled"
