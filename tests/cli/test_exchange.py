"""The files in ``data/airflow_exports`` are as Airflow 2.10 and 3.3 wrote them."""

import json
from pathlib import Path

import pytest

EXPORTS = Path(__file__).parents[1] / "data" / "airflow_exports"


def stored(api, kind, name, field):
    return {one[name]: one[field] for one in api.get(f"/api/secrets/{kind}")}


def test_every_form_of_airflows_connections_imports_alike(api, cauce):
    expected = json.loads((EXPORTS / "connections.2.json").read_text())
    for file in sorted(EXPORTS.glob("connections*")):
        assert cauce("connections", "import", file, "--overwrite").returncode == 0
        found = {one["conn_id"]: one for one in api.get("/api/secrets/connections")}
        assert found.keys() == expected.keys()
        for field in ("host", "login", "password", "port", "schema", "extra"):
            assert {id: one[field] or None for id, one in found.items()} == {
                id: one[field] for id, one in expected.items()
            }, file
    again = cauce("connections", "import", EXPORTS / "connections.2.json")
    assert "Left as they were: gcp, lite, pg, web" in again.stderr


def test_connections_export_as_airflow_does_and_only_for_the_owner(api, cauce):
    cauce("connections", "import", EXPORTS / "connections.2.json")
    cauce.write("what was here before" * 500, "out.env").chmod(0o644)
    for ending in ("env", "yaml"):
        assert cauce("connections", "export", f"out.{ending}").returncode == 0
        written = cauce.folder / f"out.{ending}"
        assert written.read_text() == (EXPORTS / f"connections.2.{ending}").read_text()
        assert written.stat().st_mode & 0o777 == 0o600
    printed = cauce("connections", "export", "-").stdout
    assert json.loads(printed) == json.loads((EXPORTS / "connections.2.json").read_text())
    refused = cauce("connections", "export", "-", env={"CAUCE_TOKEN": api.as_role("admin").token})
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "p/w#d" not in cauce("connections", "list", "-o", "yaml").stdout


def test_variables_of_both_airflows_import_and_ours_round_trip(api, cauce):
    cauce("variables", "import", EXPORTS / "variables.2.json", "--airflow-2")
    from_2 = stored(api, "variables", "key", "value")
    assert json.loads(from_2["tricky"]) == {"value": 1, "description": "x"}
    assert [from_2[key] for key in ("n", "nul", "obj")] == ["3", "null", '{"a": [1, null], "ñ": true}']
    cauce("variables", "import", EXPORTS / "variables.3.json")
    assert stored(api, "variables", "key", "value") == from_2 | {"j": '"text"', "quoted": '"3"'}
    assert stored(api, "variables", "key", "description")["obj"] == "An object"

    cauce("variables", "set", "f", "-1.10")
    before = api.get("/api/secrets/variables")
    cauce("variables", "export", "out.json")
    for one in before:
        api.ok("DELETE", f"/api/variables/{one['key']}")
    cauce("variables", "import", "out.json")
    assert api.get("/api/secrets/variables") == before
    assert cauce("variables", "get", "f").stdout == "-1.10\n"
    assert cauce("variables", "get", "api_key").stdout == "s3cr3t\n"
    assert cauce("variables", "get", "absent", "-d", "else").stdout == "else\n"
    assert "s3cr3t" not in cauce("variables", "list", "--json").stdout


def test_variables_import_from_lines(api, cauce):
    file = cauce.folder / "variables.env"
    text = '# Shop\n\nurl=http://shop/?a=1#top\nexport city="Málaga"\n'
    file.write_text(text, "utf-8-sig", newline="\r\n")
    cauce("variables", "import", file)
    expected = {"url": "http://shop/?a=1#top", "city": '"Málaga"'}
    assert stored(api, "variables", "key", "value") == expected

    for faulty, cause in (("s3cr3t", "KEY=VALUE"), ("new=2", "more than once")):
        file.write_text(f"new=1\n{faulty}")
        said = cauce("variables", "import", file).stderr
        assert "variables.env:2" in said and cause in said and "s3cr3t" not in said
    assert stored(api, "variables", "key", "value") == expected


def test_pools_round_trip(api, cauce):
    cauce("pools", "import", EXPORTS / "pools.2.json")
    assert json.loads(cauce("pools", "export", "-").stdout) == json.loads(
        (EXPORTS / "pools.2.json").read_text()
    )
    assert cauce.json("pools", "set", "db", "-1", "The db")["slots"] == -1
    assert "No such option" in cauce("pools", "set", "db", "-1", "--include-defered").stderr
    cauce("pools", "delete", "free")
    assert [one["pool"] for one in json.loads(cauce("pools", "list", "-o", "json").stdout)] == [
        "db",
        "default_pool",
    ]


@pytest.mark.parametrize(
    ("group", "name", "text", "said"),
    [
        ("connections", "a.env", "good=http://a\nbad=mysql://me:hunter2/x@b\n", "'bad' has no valid host"),
        ("connections", "a.env", "good=http://a\nmysql://me:hunter2@b?a=1\n", "a.env:2: error: Write each"),
        ("connections", "a.yaml", "good: http://a\nbad: {pasword: hunter2}\n", "connections.bad.pasword"),
        ("variables", "a.json", '{"good": 1,\n"a": "hunter2",}', "a.json:2: error: This is not valid JSON"),
        ("variables", "a.json", '{"good": 1, "good": "hunter2"}', "'good' more than once"),
        ("pools", "a.json", '{"good": {"slots": 1}, "bad": {"slots": 1.5}}', "pools.bad.slots"),
    ],
)
def test_one_fault_imports_nothing(api, cauce, group, name, text, said):
    done = cauce(group, "import", cauce.write(text, name))
    assert done.returncode == 2
    assert said in done.stderr
    assert "hunter2" not in done.stderr
    assert api.get(f"/api/{group}")["total"] == 0


def test_a_task_gets_what_was_stored_and_its_secrets_are_masked(api, cauce):
    cauce("connections", "add", "shop", "--conn-uri", "postgres://me:hunter2@db/shop", "--conn-port", 6432)
    cauce("variables", "set", "region", "north")
    flow = cauce.write("""
        from airflow.sdk import BaseHook, Variable, dag, task

        @dag
        def flow():
            @task
            def look():
                shop = BaseHook.get_connection("shop")
                print("It is", shop.password)
                return [shop.port, len(shop.password), Variable.get("region")]

            look()

        flow()
    """)
    run = cauce.run(flow)
    assert run.task_values == {"look": [6432, 7, "north"]}
    assert "It is ***" in run.output
