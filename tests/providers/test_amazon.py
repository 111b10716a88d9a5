"""The amazon provider against moto's server, which shares a loopback with it and with nothing else."""

import json

from tests.support.command import Cauce
from tests.support.openlineage import end_of

_PORT = 5000

# Stands where Python would: starts the server, then runs Python with the arguments that it was given.
_WITH_MOTO = f"""
import logging, subprocess, sys
from moto.server import ThreadedMotoServer

logging.getLogger("werkzeug").disabled = True
ThreadedMotoServer("127.0.0.1", {_PORT}, verbose=False).start()
sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))
"""

_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{_PORT}",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "not-a-real-key",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AIRFLOW_CONN_AWS_DEFAULT": "aws://",
    "AIRFLOW__SECRETS__BACKEND": (
        "airflow.providers.amazon.aws.secrets.secrets_manager.SecretsManagerBackend"
    ),
    "AIRFLOW__OPENLINEAGE__TRANSPORT": '{"type": "file", "log_file_path": "events", "append": true}',
}


def test_s3_with_its_lineage_and_secrets_manager(tmp_path, offline):
    cauce = Cauce(tmp_path, [*offline, "-c", _WITH_MOTO])
    path = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.hooks.S3_hook import S3Hook
        from airflow.models import Variable
        from airflow.providers.amazon.aws.hooks.secrets_manager import SecretsManagerHook
        from airflow.providers.amazon.aws.operators.s3 import S3CopyObjectOperator, S3CreateBucketOperator
        from airflow.providers.amazon.aws.sensors.s3_key import S3KeySensor

        with DAG("d", schedule=None):
            @task
            def put():
                S3Hook().load_string("n\\n1\\n", "raw/a.csv", "lake")
                client = SecretsManagerHook().conn
                client.create_secret(Name="airflow/variables/key", SecretString="clean/a.csv")

            @task
            def get():
                return S3Hook().read_key(Variable.get("key"), "lake")

            bucket = S3CreateBucketOperator(task_id="bucket", bucket_name="lake")
            copy = S3CopyObjectOperator(
                task_id="copy",
                source_bucket_key="s3://lake/raw/a.csv",
                dest_bucket_key="s3://lake/clean/a.csv"
            )
            wait = S3KeySensor(task_id="wait", bucket_key="s3://lake/clean/a.csv", poke_interval=0.1)
            bucket >> put() >> copy >> wait >> get()
    """)
    run = cauce.run(path, env=_ENVIRONMENT)
    assert set(run.states.values()) == {"success"}, run.output
    assert run.task_values["get"] == "n\n1\n"
    assert Cauce(tmp_path, offline)("lineage", "flush", env=_ENVIRONMENT).returncode == 0
    events = list(map(json.loads, (tmp_path / "events").read_text().splitlines()))

    def touched(job, side):
        return [(each["namespace"], each["name"]) for each in end_of(events, job)[side]]

    assert touched("d.put", "outputs") == touched("d.copy", "inputs") == [("s3://lake", "raw/a.csv")]
    assert touched("d.copy", "outputs") == [("s3://lake", "clean/a.csv")]
