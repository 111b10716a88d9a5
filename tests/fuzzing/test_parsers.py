"""Whatever text a parser of ours is given, it answers or refuses: it neither crashes nor hangs.

FUZZ_EXAMPLES=5000 tries that many texts on each, with a new seed.
"""

import os
import signal
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import dagster as dg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from cauce.authoring.ops.dbt import manifest, selecting
from cauce.authoring.tasks.services import environment
from cauce.authoring.tasks.services.connection import Connection
from cauce.cli.commands.connections import _read_line
from cauce.cli.exchange import json_object
from cauce.lineage import naming, sqltext, transactions
from cauce.lineage.sql import analyse
from cauce.lineage.sql.credentials import publishable
from cauce.model.api_url import ApiUrl
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_selections import Selection, resolve
from cauce.model.cron import Cron, zone
from cauce.model.env_files import entries_in
from cauce.model.lineage import Footprint, Session, Statement
from cauce.model.partition_keys import Present
from cauce.model.partitions import MultiPartitions, StaticPartitions, TimePartitions
from cauce.model.problems import Refusal
from cauce.model.selection_text import parse_selection
from cauce.model.targets import read_choice
from cauce.operators.mail.addresses import entries_of
from cauce.scheduler.files import ignoring, projects
from cauce.scheduler.files.configs import Config
from cauce.server.security import hiding
from cauce.store.settings import read_settings
from cauce.store.shared.address import dialect_for
from cauce.worker.masking import Masker
from tests.support.assets import asset

LONG = int(os.environ.get("FUZZ_EXAMPLES", 0))
NOW = datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
DIALECTS = ("", "postgres", "mysql", "sqlite", "duckdb")

COMMON = "␣ ␣ ↵ \t \0 ' \" \\ - 0 1 9 ² ٣ é 😀 , . : / * ( ) [ ] { } % a"
JSON = '{"a": [ ] } "password": "port": "extra": "uri": "host": "conn_type": null 1e999 "\\ud800" "x" true'
URL = "postgres:// http:// s3:// file:// redis:// :// :: @ ? # & = ; %zz %00 [::1] :5432 token=x __extra__="
SQL = (
    "SELECT␣ FROM␣ INSERT␣INTO␣ VALUES␣ WITH␣ AS␣ JOIN␣ UPDATE␣ SET␣ CREATE␣ TABLE␣ TRIGGER␣ BEGIN␣ "
    "END␣ CASE␣ UNION␣ COPY␣ DROP␣ PASSWORD␣ IDENTIFIED␣BY␣ t␣ (1), ; "
    "-- /* */ $$ $a$ `  = ? %s %( e' '' :// token= read_csv("
)
PARSERS = {}


def parser(words, *samples):
    """Its texts are made of these words, or are samples with such words put in."""

    def add(function):
        vocabulary = [
            word.replace("␣", " ").replace("↵", "\n") for word in f"{words} {COMMON}".split(" ") if word
        ]
        PARSERS[function.__name__] = function, vocabulary, samples
        return function

    return add


@st.composite
def texts(draw, vocabulary, samples):
    word = st.sampled_from(vocabulary)
    # Repetition finds recursion, and patterns that backtrack.
    repeated = st.builds(
        lambda words, times: "".join(words) * times,
        st.lists(word, min_size=1, max_size=3),
        st.sampled_from([30, 1500, 5000]),
    )
    text = draw(st.sampled_from(["", *samples]))
    for piece in draw(st.lists(st.one_of(word, word, word, st.text(max_size=3), repeated), max_size=6)):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + piece + text[at + draw(st.integers(0, 2)) :]
    return text


@parser("@daily L W # ? H R mon jan 31 60 */0 1-0 5L", "0 0 * * *", "*/5 1-3 L * mon#2", "0 0 30 2 * 5 2025")
def cron(text):
    ticks = Cron(text, "Europe/Madrid")
    assert (after := ticks.after(NOW)) is None or after > NOW
    assert (before := ticks.before(NOW)) is None or before < NOW


@parser("+ .. Europe UTC tzdata.zi", "Europe/Madrid", "+01:00")
def time_zone(text):
    NOW.astimezone(zone(text))


@parser("and␣ ␣or␣ not␣ key:a + sinks( roots tag: = group:", "*a,b+", '1+key:a+2 or not (tag:"x"=y and *)')
def selection(text):
    parsed = parse_selection(text)
    assert msgpack.decode(msgpack.encode(parsed), type=Selection) == parsed
    assert resolve(parsed, AssetGraph([asset("a"), asset("b", "a")])).assets <= {"a", "b"}


@parser("+ first second", "*second", "first++")
def op_selection(text):
    @dg.graph
    def flow():
        dg.op(name="second")(lambda given: None)(dg.op(name="first")(lambda: 1)())

    with suppress(dg.DagsterInvalidSubsetError):
        flow.to_job(op_selection=[text])


@parser("+ @ ? ** tag: path: config. source: selector: .sql", "1+a+2 tag:x,path:models/*", "@config.b:c")
def dbt_selection(text):
    model = {"resource_type": "model", "name": "a", "fqn": ["p", "a"], "package_name": "p"}
    graph = manifest.Graph({"nodes": {"a": model | {"original_file_path": "models/a.sql"}}})
    with suppress(dg.DagsterInvalidDefinitionError):
        assert selecting.selected(graph, text, None) <= {"a"}


@parser("| ... 0001 9999 +0100 -23:59", "2024-03-01", "2024-03-01|a...2024-03-05|b", "2024-03-30-02:00")
def partition_key(text):
    start, present = datetime(2024, 3, 1, tzinfo=UTC), Present(NOW, lambda name: ())
    days = TimePartitions("0 0 * * *", start, "%Y-%m-%d", "Europe/Madrid")
    hours = TimePartitions("0 * * * *", start, "%Y-%m-%d-%H:%M", "Pacific/Auckland")
    for partitions in (days, hours, MultiPartitions((("day", days), ("kind", StaticPartitions(("a", "b")))))):
        with suppress(Refusal):
            assert set(present.chosen(partitions, read_choice(text))) <= set(present.keys(partitions))


TAGS = "!!int␣ !!float␣ !!set␣ !!map␣ !!seq␣ !!binary␣ !!timestamp␣ !!bool␣"
YAML = f"a:␣ -␣ ?␣ &x␣ *x <<:␣ | > --- 0x 0b _ \\U = ~ {TAGS}"


@parser(f"{YAML} {JSON}", "a: &x {b: [1, 2.5, 'c']}\nd:\n  <<: *x\n", '{"a": ["\\u00e9", null]}', "a: 1")
def config(text):
    values = Config.of_text(text).values
    assert msgpack.decode(msgpack.encode(values)) == values


@parser(JSON, '{"a": [1, {"b": "c"}]}')
def json_option(text):
    assert isinstance(json_object(text, "This"), dict)


@parser(
    f"slots␣=␣ home␣=␣ public_url␣=␣ value_store␣=␣ nan 1979-05-27 {URL}",
    'slots = 8\nallowed_hosts = ["a"]\npublic_url = "https://a"\n[lineage_transport]\ntype = "http"',
    "slots = 8",
)
def settings_file(text):
    Path("cauce.toml").write_text(text)
    with patch.dict(os.environ, CAUCE_CONFIG="cauce.toml"):
        read_settings()


@parser(YAML, "load_from:\n  - python_file: {relative_path: a.py}\n  - python_module: a.b\n")
def workspace(text):
    Path("workspace.yaml").write_text(text)
    projects.locations_of(Path("workspace.yaml").absolute(), [])


@parser("= [[ ]] true", '[tool.dagster]\nmodule_name = "a"', '[tool.dg.project]\nroot_module = "a"')
def pyproject(text):
    Path("pyproject.toml").write_text(text)
    projects.locations_of(Path("pyproject.toml").absolute(), [])


@parser("** ! ? # ^ $ + | .* {99999999999} (?P< [z-a]", "old/*.py\n!new", "_test\\.py$")
def ignore_file(text):
    Path(ignoring.NAME).write_text(text)
    for defaults in (None, 2, 3):
        ignoring.IgnoreFile(".", ".", defaults, []).verdict("./old/a.py", False)


@parser(
    f"{URL} {JSON}", "postgres://me:word@host:5432/db?a=b", '{"conn_type": "a", "port": 1, "extra": {"a": 1}}'
)
def connection(text):
    # The worker does these itself.
    masker = Masker()
    for secret in environment.variable_secrets("a", text):
        masker.add(secret)
    with patch.dict(os.environ, AIRFLOW_CONN_A=text.replace("\0", "")):
        for secret in environment.environment_secrets():
            masker.add(secret)
    with patch("cauce.authoring.tasks.services.connection.current"):
        Connection("a", **environment.parse_connection(text, "It")).get_uri()


@parser(f"{URL} export␣", 'export A="x://a:b@c" # d\nB={"host": "e"}')
def connections_file(text):
    entries_in(text, "a.env", _read_line)


@parser("; < > @", '"Doe, Jo" <a@b.c>; d@e.f')
def mail_addresses(text):
    assert all(entry in text for entry in entries_of(text))


@parser(URL, "postgresql://me:word@host:5432/db?a=b", "http://host:3000/path", "s3://bucket/key")
def address(text):
    naming.canonical(*naming.of_asset(text))
    naming.canonical(text, text)
    with suppress(Refusal):
        ApiUrl(text)
    dialect_for(text)


@parser(f'{URL} {JSON} password␣=␣ """ ***', 'password = "a"\nurl: x://a:b@c', '{"a": {"token": "b"}}')
def hidden(text):
    assert hiding.hidden_source("a.py", text).count("\n") == text.count("\n")
    hiding.hidden_source("a.ini", text)
    hiding.hidden_variable("a", text)
    assert hiding.restored_extra(hiding.hidden_extra(text), text) == text


@parser("secret sec ***", "open-sesame")
def masked(text):
    masker = Masker()
    masker.add(secret := f"<{text[:200]}>>>")
    shown, held = masker.stream(f"{text}{secret}".encode()[:-2])
    assert secret.encode() not in shown + masker.data(held + b">>")


STATEMENTS = (
    "INSERT INTO a (b) SELECT c FROM d JOIN e USING (f) WHERE g = 'h' ORDER BY 1; DELETE FROM i",
    f"INSERT INTO a VALUES {'(1, $$b$$), ' * 20}(2, 'c')",
    "CREATE USER a PASSWORD 'b' -- token=c",
)


@parser(SQL, *STATEMENTS)
def sql_text(text):
    for dialect in DIALECTS:
        assert all(part in text for part in sqltext.split(text, dialect))
        sqltext.shape(text, dialect)
        transactions.control(text)
        sqltext.names(text, dialect)
        publishable(text, dialect)


@parser(SQL, *STATEMENTS)
def sql_lineage(text):
    dialect = DIALECTS[len(text) % len(DIALECTS)]
    analyse(Session(dialect, "postgres://host:5432", statements=(Statement(text, "observed"),)))


class Hang(BaseException):
    pass


@contextmanager
def patience():
    """It counts this process's own time, so a busy machine makes no difference."""

    def give_up(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, 5)
    try:
        yield
    except Hang as hang:
        raise AssertionError("It hangs.") from hang
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.timeout(0 if LONG else 300)
@pytest.mark.parametrize("name", PARSERS)
@pytest.mark.filterwarnings("ignore:Possible (nested )?set:FutureWarning")
def test_it_answers_or_refuses(name, tmp_path, monkeypatch):
    function, vocabulary, samples = PARSERS[name]
    monkeypatch.chdir(tmp_path)

    @settings(
        max_examples=LONG or 30,
        derandomize=not LONG,
        database=None,
        deadline=None,
        phases=["generate"],
        suppress_health_check=list(HealthCheck),
    )
    @given(texts(vocabulary, samples))
    def check(text):
        with patience(), suppress(Refusal):
            function(text)

    check()


HARD = {
    "a long zone": (time_zone, "a" * 5000),
    "a zone in deep folders": (time_zone, "a/" * 1500 + "a"),
    "brackets": (selection, "(" * 5000),
    "negations": (selection, "not " * 5000 + "*"),
    "alternatives": (selection, "* or " * 5000 + "*"),
    "doubling": (selection, "+(" * 40 + "*" + ")+" * 40),
    "a long depth": (selection, "9" * 5000 + "+key:a"),
    "a long depth for dbt": (dbt_selection, "a+" + "9" * 5000),
    "deep TOML": (pyproject, "a = " + "[" * 5000),
    "a long number in TOML": (pyproject, "a = " + "9" * 5000),
    "a large repeat": (ignore_file, "a{99999999999}"),
    "deep groups": (ignore_file, "(" * 5000),
    "deep JSON": (connection, '{"a":' * 5000),
    "a long port": (connection, f'{{"port": "{"9" * 5000}"}}'),
    "URLs in a connection": (connection, "://a:" * 20_000),
    "URLs in a file": (hidden, "://a:" * 50_000),
    "dashes": (hidden, "-" * 100_000),
    "open comments": (sql_text, "SELECT token; " + "/* " * 20_000),
    "open parameters": (publishable, "token " + "%(" * 60_000),
    "URLs in SQL": (publishable, f"'{'://a:' * 50_000}'"),
}


def test_a_comment_that_is_never_closed_is_neither_dropped_nor_shown():
    assert sqltext.split("SELECT 1; /* a; DELETE FROM b", "") == ["SELECT 1", "/* a; DELETE FROM b"]
    assert publishable("CREATE USER a /* PASSWORD 'b'") == "CREATE USER a /* ***"
    masker = Masker()
    masker.add("sesame")
    session = Session("", "a", statements=(Statement("SELECT 1 /* 'sesame'", "observed"),))
    assert masker.footprint(Footprint(sessions=(session,))).sessions[0].statements[0].sql.endswith("'***'")


@pytest.mark.parametrize("name", HARD)
@pytest.mark.filterwarnings("ignore:Possible (nested )?set:FutureWarning")
def test_it_answers_or_refuses_a_text_that_is_hard_on_it(name, tmp_path, monkeypatch):
    function, text = HARD[name]
    monkeypatch.chdir(tmp_path)
    with patience(), suppress(Refusal):
        function(text)
