import json
from contextlib import ExitStack

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from cauce.lineage.transports import Rejected, Undelivered, transport_from
from cauce.model.problems import Refusal
from cauce.model.settings import task_environment
from cauce.server.relay.configuration import checked, in_force
from cauce.store.settings import read_configuration, read_settings
from tests.support.command import until
from tests.support.openlineage import Collector

EVENT = {"eventType": "START", "run": {"facets": {}}, "job": {"namespace": "n", "name": "año"}}
BODY = json.dumps(EVENT).encode()


@pytest.fixture
def collector():
    with ExitStack() as stack:
        yield Collector(stack)


def transport(**config):
    return transport_from(json.dumps(config))


def test_http_takes_the_options_of_openlineages_client(collector):
    options = {
        "endpoint": "in",
        "compression": "gzip",
        "custom_headers": {"X-Team": 7},
        "retry": {"total": 9},
    }
    http = transport(type="http", url=f"{collector.url}/base/", timeout="2", auth={}, **options)
    http.probe()
    http.send(BODY)
    ((path, headers),) = collector.requests
    assert (collector.events, path, headers["X-Team"]) == ([EVENT], "/base/in", "7")


def test_a_collector_that_hangs_or_is_down_is_told_apart_without_its_credentials(collector):
    collector.awake.clear()
    with pytest.raises(Undelivered, match=r"did not answer within 0\.05 s"):
        transport(type="http", url=collector.url, timeout=0.05).send(BODY)
    with pytest.raises(Undelivered, match="refused") as failure:
        transport(type="http", url="http://me:hunter2@127.0.0.1:1", endpoint="in?key=hunter2").send(BODY)
    assert "hunter2" not in str(failure.value)


def test_a_composite_repeats_nothing_while_one_part_is_down(tmp_path, capsys):
    log = tmp_path / "later" / "events"
    parts = {"a": {"type": "console"}, "b": {"type": "file", "log_file_path": str(log), "append": True}}
    both = transport(type="composite", transports=parts)
    for attempt in (both.probe, lambda: both.send(BODY)):
        with pytest.raises(Undelivered, match="later"):
            attempt()
    log.parent.mkdir()
    both.send(BODY)
    assert json.loads(capsys.readouterr().err) == json.loads(log.read_text()) == EVENT


def test_a_file_for_each_event(tmp_path):
    files = transport(type="file", log_file_path=f"file://{tmp_path}/event")
    files.send(BODY)
    files.send(BODY)
    assert [json.loads(path.read_text()) for path in tmp_path.glob("event-*.json")] == [EVENT, EVENT]


def test_kafka_says_what_became_of_each_event():
    # librdkafka's own test broker, on loopback. It lasts as long as this client.
    host = Producer({"test.mock.num.brokers": 1})
    (broker,) = host.list_topics(timeout=60).brokers.values()
    servers = {"bootstrap.servers": f"{broker.host}:{broker.port}"}
    kafka = transport(type="kafka", topic="events", config=servers | {"message.max.bytes": 1000})
    kafka.probe()
    kafka.send(BODY)
    with pytest.raises(Rejected):
        kafka.send(BODY + b" " * 2000)
    consumer = Consumer(servers | {"group.id": "test"})
    partitions = host.list_topics("events", timeout=60).topics["events"].partitions
    consumer.assign([TopicPartition("events", number, 0) for number in partitions])
    (message,) = until(lambda: consumer.consume(1, 1))
    consumer.close()
    assert (message.key().decode(), message.value()) == ("run:n/año", BODY)
    with pytest.raises(Undelivered):
        down = {"bootstrap.servers": "127.0.0.1:1", "message.timeout.ms": 50}
        transport(type="kafka", topic="events", config=down).send(BODY)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{'type': 'http', 'key': 'hunter2'}", "neither a URL nor JSON"),
        ('["hunter2"]', "no type"),
        ('{"type": "http"}', "`url`"),
        ('{"type": "http", "url": "me:hunter2@host:5000"}', "`url` must be an address"),
        ("http://me:hunter2@host:port", "`url` must be an address"),
        ('{"type": "http", "url": "http://host", "auth": {"type": "jwt", "apiKey": "hunter2"}}', "by 'jwt'"),
        ('{"type": "http", "url": "http://host", "custom_headers": {"A": "hunter2\\nB"}}', "one line"),
        ('{"type": "http", "url": "http://host", "endpont": "hunter2"}', "`endpont`"),
        ('{"type": "file", "log_file_path": "s3://bucket/hunter2"}', "local path"),
        ('{"type": "composite", "transports": [{"type": "gcplineage"}]}', "by 'gcplineage'"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(text, said):
    with pytest.raises(Refusal, match=said) as refusal:
        transport_from(text)
    assert "hunter2" not in str(refusal.value)


def test_our_settings_outrank_airflows_which_outrank_openlineages(monkeypatch, tmp_path):
    def now(**variables):
        for name, text in variables.items():
            monkeypatch.setenv(name, text)
        found = in_force(read_settings())
        return found.collector, found.namespace

    theirs = {"OPENLINEAGE_URL": "http://a", "OPENLINEAGE_ENDPOINT": "in", "OPENLINEAGE_NAMESPACE": "a"}
    assert now(**theirs) == ("http://a/in", "a")
    assert now(AIRFLOW__OPENLINEAGE__TRANSPORT="{}") == ("http://a/in", "a")
    airflows = {"TRANSPORT": '{"type": "console"}', "NAMESPACE": "b"}
    assert now(**{f"AIRFLOW__OPENLINEAGE__{name}": text for name, text in airflows.items()}) == (
        "standard error",
        "b",
    )
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "cauce.toml").write_text('[lineage_transport]\ntype = "http"\nurl = "http://c"\n')
    assert now() == ("http://c/api/v1/lineage", "b")
    assert now(OPENLINEAGE_DISABLED="true", AIRFLOW__OPENLINEAGE__DISABLED="false") == (None, "b")
    assert now(CAUCE_LINEAGE="true", OPENLINEAGE_CONFIG="x.yml")[0]
    assert "does not read OPENLINEAGE_CONFIG" in str(*checked(read_configuration()))
    monkeypatch.setenv("AIRFLOW__OPENLINEAGE__DISABLE_SOURCE_CODE", "True")
    assert not read_settings().lineage_source_code
    monkeypatch.setenv("AIRFLOW__OPENLINEAGE__DISABLED", "yes")
    with pytest.raises(Refusal, match="DISABLED cannot be 'yes'"):
        read_settings()


@pytest.mark.parametrize(("url", "kept"), [("http://host:5000", True), ("http://me:hunter2@host", False)])
def test_tasks_see_the_collectors_address_only_without_credentials(monkeypatch, url, kept):
    monkeypatch.setenv("OPENLINEAGE_URL", url)
    assert ("OPENLINEAGE_URL" in task_environment(read_settings())) is kept
