import pickle
import shutil

import pytest
from airflow.exceptions import AirflowException
from airflow.sdk import ObjectStoragePath


def test_a_path_names_its_connection_and_needs_it_only_when_used():
    path = ObjectStoragePath("lake://reader@bucket/in/") / "day.csv"
    assert (path.conn_id, path.bucket, path.key, path.suffix) == ("reader", "bucket", "in/day.csv", ".csv")
    assert str(path.with_suffix(".json")) == "lake://reader@bucket/in/day.json"
    with pytest.raises(AirflowException, match="No installed provider opens lake://"):
        path.exists()


def test_files_are_written_listed_and_moved_between_file_systems(tmp_path):
    source, target = (
        ObjectStoragePath(f"memory://{tmp_path.name}"),
        ObjectStoragePath(f"file://{tmp_path}/out"),
    )
    (source / "a" / "one.txt").write_text("uno")
    source.move(target, recursive=True)
    (moved,) = target.rglob("*.txt")
    assert (moved, source.exists()) == (target / "a/one.txt", False)
    with pytest.raises(shutil.SameFileError):
        moved.move(moved.parent)
    assert pickle.loads(pickle.dumps(moved)).read_text() == "uno"
