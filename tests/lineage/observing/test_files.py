"""Which files a task is seen to read and write."""

import asyncio
import bz2
import gzip
import logging
import mimetypes
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.feather
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from fsspec.asyn import AsyncFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from cauce.lineage.observing.watched import observed

DATA = {"id": [1, 2, 3], "name": ["a", "b", "c"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("id,name\n1,a\n2,b\n")
    os.utime("in.csv", (0, time.time() - 60))


class Seen:
    """Local files go by their path in the working directory, and others by their URI."""

    def fill(self, footprint):
        assert not (footprint and footprint.gaps), footprint.gaps
        self.read, self.written = {}, {}
        for touch in footprint.touches if footprint else ():
            assert touch.origin == "observed"
            label = (
                os.path.relpath(touch.name)
                if touch.namespace == "file"
                else f"{touch.namespace}/{touch.name}"
            )
            names = [column.name for column in touch.columns]
            (self.written if touch.writes else self.read)[label] = (names, touch.rows)
        self.names = (sorted(self.read), sorted(self.written))


@contextmanager
def watching(**scope):
    seen = Seen()
    with observed() as notebook:
        vars(notebook).update(scope)
        yield seen
    seen.fill(notebook.footprint())


def test_every_plain_way_to_a_file():
    with watching() as seen:
        Path("path.txt").write_text(Path("in.csv").read_text())
        with (
            open(b"bytes.txt", "ab"),
            open(file="named.txt", mode="x"),
            gzip.open("a.gz", "wt"),
            bz2.open("a.bz2", "w"),
        ):
            pass
        with zipfile.ZipFile("a.zip", "w"), tarfile.open("a.tar", "w"):
            pass
        os.fdopen(os.open("private.txt", os.O_WRONLY | os.O_CREAT, 0o600), "w").close()
        with ThreadPoolExecutor() as pool:
            pool.submit(shutil.copy, "in.csv", "copy.csv").result()
    written = "a.bz2 a.gz a.tar a.zip bytes.txt copy.csv named.txt path.txt private.txt"
    assert seen.names == (["in.csv"], written.split())


def test_reading_ones_own_output_is_no_input_but_rewriting_an_input_is():
    with watching() as seen:
        Path("out.txt").write_text("x")
        Path("out.txt").read_text()
        Path("in.csv").write_text(Path("in.csv").read_text().upper())
    assert seen.names == (["in.csv"], ["in.csv", "out.txt"])


def test_what_is_renamed_into_place_is_written_under_its_final_name():
    with watching() as seen:
        with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:
            file.write("x")
        os.replace(file.name, "atomic.txt")
        pd.DataFrame(DATA).to_csv("frame.part", index=False)
        Path("frame.part").rename("frame.csv")
        staging = tempfile.mkdtemp(dir=".")
        Path(staging, "a.txt").write_text("x")
        shutil.move(staging, "published")
        subprocess.run("sleep 0.02; echo x > shell.part", shell=True, check=True)
        os.rename("shell.part", "shell.txt")
        shutil.move("in.csv", "archived.csv")
    assert seen.names == (
        ["in.csv"],
        ["archived.csv", "atomic.txt", "frame.csv", "published/a.txt", "shell.txt"],
    )
    assert seen.written["frame.csv"] == (["id", "name"], 3)


def test_what_is_not_data_is_left_out(tmp_path, monkeypatch):
    for name in ("helper_of_flow.py", "query.sql", "home/values", "settings/.netrc"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with watching(home=str(tmp_path / "home"), roots=(str(tmp_path),)) as seen:
        __import__("helper_of_flow")
        for path in (
            "helper_of_flow.py",
            "query.sql",
            "home/values",
            "/proc/self/stat",
            os.devnull,
            pd.__file__,
        ):
            Path(path).read_bytes()
        with fsspec.open("settings/.netrc") as file:
            file.read()
        mimetypes.MimeTypes(mimetypes.knownfiles[:1] if Path(mimetypes.knownfiles[0]).exists() else ())
        with suppress(OSError):
            open("absent.csv")
        with suppress(OSError):
            open("absent/out.csv", "w")
        with suppress(OSError):
            pd.read_csv("absent.csv")
        with (
            tempfile.TemporaryFile("w"),
            tempfile.NamedTemporaryFile("w", dir=".", prefix="kept", delete=False),
        ):
            Path(tempfile.mkdtemp(dir="."), "scratch.csv").write_text("x")
        Path("spill.bin").write_text("x")
        Path("spill.bin").unlink()
        logging.FileHandler("task.log").close()
        sqlite3.connect("data.db").execute("PRAGMA user_version = 1").connection.close()
        pd.DataFrame(DATA).to_csv(os.devnull)
        pd.DataFrame(DATA).to_csv("memory://scratch.csv")
        pd.DataFrame(DATA).to_csv()
    del sys.modules["helper_of_flow"]
    assert seen.names == ([], [])


def test_an_input_that_is_deleted_once_read_still_counts():
    with watching() as seen:
        Path("in.csv").read_text()
        Path("in.csv").unlink()
    assert seen.names == (["in.csv"], [])


def test_a_name_that_is_not_utf8_is_escaped():
    with watching() as seen:
        open(b"caf\xe9.csv", "w").close()
    assert seen.names == ([], ["caf\\udce9.csv"])


WAYS = {
    "pandas csv": (lambda p: pd.DataFrame(DATA).to_csv(p, index=False), lambda p: pd.read_csv(p)),
    "pandas json": (lambda p: pd.DataFrame(DATA).to_json(path_or_buf=p), lambda p: pd.read_json(Path(p))),
    "pandas parquet": (lambda p: pd.DataFrame(DATA).to_parquet(p), lambda p: pd.read_parquet(path=p)),
    "polars csv": (lambda p: pl.DataFrame(DATA).write_csv(p), lambda p: pl.read_csv(p)),
    "polars parquet": (lambda p: pl.DataFrame(DATA).write_parquet(Path(p)), lambda p: pl.read_parquet(p)),
    "arrow parquet": (lambda p: pq.write_table(pa.table(DATA), p), lambda p: pq.read_table(p)),
    "arrow csv": (lambda p: pa.csv.write_csv(pa.table(DATA), p), lambda p: pa.csv.read_csv(p)),
    "arrow ipc": (lambda p: pl.DataFrame(DATA).write_ipc(p), lambda p: pl.read_ipc(p)),
}


@pytest.mark.parametrize("way", WAYS)
def test_frames_bring_their_columns_and_rows(way):
    write, read = WAYS[way]
    with watching() as writer:
        write("data")
    with watching() as reader:
        read("data")
    assert writer.written == reader.read == {"data": (["id", "name"], 3)}
    assert writer.read == reader.written == {}


def test_a_frame_that_differs_from_its_file_claims_only_what_is_there():
    frame = pd.DataFrame(DATA)
    with watching() as seen:
        pd.read_csv("in.csv", header=None)
        pd.read_csv("in.csv", usecols=["id"])
        frame.to_csv("some.csv", columns=["name"], index=False)
        frame.set_index("id").to_csv("indexed.csv")
        frame.to_csv("renamed.csv", header=["A", "B"], index=False)
        for _ in range(2):
            frame.to_csv("appended.csv", mode="a", index=False)
            frame.to_csv("replaced.csv", index=False)
        with open("handle.csv", "w") as file:
            frame.to_csv(file, index=False)
            frame.to_csv(file, index=False, header=False)
    both = ["id", "name"]
    assert seen.read == {"in.csv": ([], 2)}
    assert seen.written == {
        "some.csv": (["name"], 3),
        "indexed.csv": (both, 3),
        "renamed.csv": ([], 3),
        "appended.csv": (both, 6),
        "replaced.csv": (both, 3),
        "handle.csv": (both, 6),
    }


def test_folders_patterns_and_lazy_frames():
    with watching() as writer:
        pd.DataFrame(DATA).to_parquet("parts", partition_cols=["name"])
        pa.dataset.write_dataset(pa.table(DATA), "set", format="parquet", filesystem=pa.fs.LocalFileSystem())
        pl.scan_csv("in*.csv").sink_parquet("sunk.parquet")
        with pq.ParquetWriter("batches.parquet", pa.table(DATA).schema) as batches:
            batches.write_table(pa.table(DATA))
    with watching() as reader:
        pd.read_parquet("parts")
        pl.read_parquet("parts/**/*.parquet")
        pa.dataset.dataset("set").to_table()
        pl.scan_parquet(["sunk.parquet", "batches.parquet"]).collect()
    made = ["batches.parquet", "parts", "set", "sunk.parquet"]
    assert (writer.names, reader.names) == ((["in.csv"], made), (made, []))
    assert writer.written["batches.parquet"] == (["id", "name"], None)


class Bucket(MemoryFileSystem):
    protocol = ("s3", "s3a")

    @classmethod
    def _strip_protocol(cls, path):
        return str(path).partition("?")[0].rpartition("://")[2].strip("/")


class AsyncBucket(AsyncFileSystem):
    protocol = ("gs", "gcs")

    async def _cat_file(self, path, start=None, end=None, **kwargs):
        return b"content"

    async def _pipe_file(self, path, value, **kwargs):
        await asyncio.sleep(0)


def test_remote_files_are_named_by_bucket_and_key(monkeypatch):
    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, "s3", Bucket)
    monkeypatch.setattr(Bucket, "store", {})
    Bucket().pipe_file("lake/raw.csv", b"id\n1\n")
    with watching() as seen:
        frame = pd.read_csv("s3://lake/raw.csv?X-Amz-Signature=hunter2")
        with fsspec.open("s3://lake/clean.csv", "w") as file:
            frame.to_csv(file, index=False)
        Bucket().put_file("in.csv", "lake/staged.csv")
        Bucket().mv("lake/staged.csv", "lake/uploaded.csv")
        assert AsyncBucket().cat_file("gcs://other/a.json") == b"content"
        AsyncBucket().pipe("other/b.json", b"x")
    assert seen.names == (
        ["gs://other/a.json", "in.csv", "s3://lake/raw.csv"],
        ["gs://other/b.json", "s3://lake/clean.csv", "s3://lake/uploaded.csv"],
    )
    assert seen.written["s3://lake/clean.csv"] == (["id"], 1)


def test_patched_functions_behave_as_before_and_are_put_back():
    def functions():
        return [
            open,
            os.replace,
            pd.read_csv,
            pd.DataFrame.to_csv,
            pl.scan_csv,
            pq.read_table,
            pa.csv.read_csv,
        ]

    before, finders = list(map(id, functions())), list(sys.meta_path)
    with watching():

        class Holder:
            opener = open

        Holder().opener("in.csv").close()
        assert set(before).isdisjoint(map(id, functions()))
        assert all(pickle.loads(pickle.dumps(function)) is function for function in functions())
        assert os.rename in os.supports_dir_fd
        with warnings.catch_warnings(record=True, action="always") as caught:
            pd.read_csv("in.csv", sep=",+")
        assert [warning.filename for warning in caught] == [__file__]
    assert (list(map(id, functions())), sys.meta_path) == (before, finders)


def test_a_folder_that_another_task_made_is_temporary_unless_the_project_is_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name in ("tmpab12cd_4", "tmpproject1"):
        Path(name).mkdir()
    with watching(roots=(str(tmp_path / "tmpproject1" / "dags"),)) as seen:
        shutil.copy("in.csv", "tmpab12cd_4/rows.csv")
        shutil.copy("in.csv", "tmpproject1/rows.csv")
    assert seen.names == (["in.csv"], ["tmpproject1/rows.csv"])


def test_a_file_that_is_opened_for_writing_and_left_as_it_was_is_no_output():
    for name in ("read", "idle", "patched", "added", "unflushed"):
        shutil.copy2("in.csv", name)
    with watching() as seen:
        with open("read", "a+") as file, open("idle", "a"):
            file.seek(0)
            file.read()
        with open("patched", "r+") as patched, open("added", "a") as added:
            patched.write("x")
            added.write("x")
        unflushed = open("unflushed", "a")
        unflushed.write("x")
    unflushed.close()
    assert seen.names == (["patched", "read"], ["added", "patched", "unflushed"])
