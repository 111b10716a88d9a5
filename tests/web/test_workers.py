from playwright.sync_api import expect

from tests.support.forms import row


def test_workers_queues_and_a_queue_with_no_worker_are_shown(cluster, server, stage, visit):
    server.write("""
        from airflow.sdk import DAG, task
        from gates import gate

        with DAG("flow", schedule=None):
            task(lambda: gate("busy"), task_id="busy", queue="reports")()
            task(lambda: None, task_id="alone", queue="gpu")()
    """)
    cluster.start().worker("alder", "reports", slots=3)
    run = server.trigger("flow")
    stage.reached("busy")

    page = visit("/admin/workers")
    expect(row(page, "alder")).to_contain_text("1 of 3")
    expect(row(page, "gpu")).to_contain_text("No worker. Start one with cauce worker --queues gpu")
    page.goto(f"/runs/{run}")
    expect(page.get_by_text("No worker takes the queue gpu.")).to_be_visible()
