import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.command import Cauce

_ROOT = Path(__file__).parents[2]
_PINS = Path(__file__).with_name("constraints.txt")


def wheel(folder, name, version, *requirements):
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Provides-Extra: more"]
    files = {
        "METADATA": "\n".join([*fields, *(f"Requires-Dist: {each}" for each in requirements)]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        "RECORD": "",
        "entry_points.txt": "[apache_airflow_provider]\ninfo=nowhere:info" if "providers" in name else "",
    }
    files["RECORD"] = "".join(f"{stem}.dist-info/{file},,\n" for file in files)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{stem}.dist-info/{file}", text)


def test_add_list_and_remove(tmp_path, python):
    """Everything but these wheels is in uv's cache, since the providers' environment was made."""
    for version in ("1.0", "2.0"):
        needs = ["apache-airflow>=2.11", "apache-airflow-providers-weir", "millstone; extra == 'more'"]
        wheel(tmp_path, "apache-airflow-providers-apache-mill", version, *needs)
    wheel(tmp_path, "apache-airflow-providers-weir", "1.0", "apache-airflow-providers-standard")
    wheel(tmp_path, "dagster-mill", "1.0", "dagster==1.0")
    wheel(tmp_path, "millstone", "1.0")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "UV_OFFLINE": "1", "UV_FIND_LINKS": str(tmp_path), "UV_CONSTRAINT": str(_PINS)}

    def uv(*arguments):
        return subprocess.check_output(["uv", *arguments], env=os.environ | env, text=True)

    uv("venv", "--python", python, tmp_path / "env")
    cauce = Cauce(tmp_path, [tmp_path / "env/bin/python"])
    uv("pip", "install", "--python", *cauce.python, "--editable", _ROOT)

    def providers(*arguments, status=0):
        done = cauce("providers", *arguments, env=env)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def listed():
        return {each["name"]: each["version"] for each in cauce.json("providers", "list")}

    assert "standard is built in" in providers("add", "apache.mill[more]<2", "standard", "dagster-mill")
    assert listed() == {"apache.mill": "1.0", "weir": "1.0", "dagster-mill": "1.0"}
    present = {line.partition("==")[0] for line in uv("pip", "freeze", "--python", *cauce.python).split()}
    assert {"millstone", "python-slugify"} <= present
    assert not {"apache-airflow", "apache-airflow-providers-standard", "dagster"} & present

    assert "apache.mill 2.0 is installed" in providers("add", "--upgrade", "apache-mill")
    assert "uv could not install" in providers("add", "apache.mill==3", status=2)
    assert "is not a provider" in providers("add", "--", "--index-url=x", status=2)
    assert "weir is needed by apache.mill" in providers("remove", "weir", status=2)
    assert "Did you mean 'weir'" in providers("remove", "wier", status=2)
    providers("remove", "weir", "apache.mill")
    assert listed() == {"dagster-mill": "1.0"}
