def test_a_served_file_is_imported_once_for_a_run(server):
    server.write("""
        import os
        from airflow.sdk import DAG, task

        IMPORTED_BY = os.getpid()
        with DAG("d"):
            task(lambda n: IMPORTED_BY, task_id="a").expand(n=[1, 2, 3])
    """)
    server.start()
    # The second run's template comes from a warm library.
    for _ in range(2):
        importers = server.ended(server.trigger("d")).task_values
        assert (len(importers), len(set(importers.values()))) == (3, 1)
