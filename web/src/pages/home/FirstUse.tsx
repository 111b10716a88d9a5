import { Link } from "wouter";

const EXAMPLE = `from cauce import DAG, task

with DAG("hello", schedule=None):

    @task
    def greet():
        print("Hello")

    greet()`;

export function FirstUse({ hasWorkflows }: { hasWorkflows: boolean }) {
  return hasWorkflows ? (
    <section className="notice" aria-label="First steps">
      <strong>Nothing has run yet.</strong> In <Link href="/workflows">Workflows</Link>, press Run on one, or
      switch its schedule on. A schedule begins paused unless its file says otherwise.
    </section>
  ) : (
    <section className="card first-use stack" aria-label="First steps">
      <h2>No workflows yet</h2>
      <p>
        Put Airflow DAG files or Dagster jobs, unchanged, in the folder that <code>cauce serve</code> was
        given. They show here as soon as they are saved. To try it, save this there as <code>hello.py</code>:
      </p>
      <pre>{EXAMPLE}</pre>
    </section>
  );
}
