import pytest

from cauce.lineage import naming


@pytest.mark.parametrize(
    ("location", "namespace", "name"),
    [
        ("/data//a/../b.csv", "file", "/data/b.csv"),
        ("/data/what?.csv", "file", "/data/what?.csv"),
        ("file:///data/a%20b.csv", "file", "/data/a b.csv"),
        ("file://localhost/data/a.csv", "file", "/data/a.csv"),
        ("file:/data/a.csv", "file", "/data/a.csv"),
        ("s3://lake/raw/a.csv", "s3://lake", "raw/a.csv"),
        ("s3a://KEY:SECRET@lake/raw/?versionId=3", "s3://lake", "raw"),
        ("s3://KEY:SEC/RET@lake/a@b.csv", "s3://lake", "a@b.csv"),
        ("s3://lake/a@b#1.csv", "s3://lake", "a@b#1.csv"),
        ("simplecache::gcs://lake", "gs://lake", "/"),
        ("abfss://box@account.dfs.core.windows.net/a", "abfss://box@account.dfs.core.windows.net", "a"),
        ("https://ana:pw@example.com:8443/a@b.csv?token=t#x", "https://example.com:8443", "/a@b.csv"),
        ("https://example.com?token=t", "https://example.com", "/"),
        ("postgresql+psycopg://ana:pw@DB/shop/public/orders", "postgres://db:5432", "shop.public.orders"),
        ("postgres://[::1]:6000/shop.public.orders", "postgres://[::1]:6000", "shop.public.orders"),
        ("mariadb://db/shop/orders", "mysql://db:3306", "shop.orders"),
        ("bigquery://project/set/table", "bigquery", "project.set.table"),
    ],
)
def test_locations(location, namespace, name):
    assert naming.of_location(location) == naming.of_asset(location) == (namespace, name)
    assert naming.canonical(namespace, name) == (namespace, name)


def test_a_bare_name_is_a_path_unless_it_is_an_assets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert naming.of_location("shop/orders") == ("file", f"{tmp_path}/shop/orders")
    assert naming.of_asset("shop/orders") == ("asset", "shop/orders")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("file://", "data/a.csv"), ("file", "/data/a.csv")),
        (("s3a://lake/", "/a.csv"), ("s3://lake", "a.csv")),
        (("postgresql://ana:pw@db", "shop.public.t"), ("postgres://db:5432", "shop.public.t")),
        (("kafka://ana:pw@broker:9092", "topic"), ("kafka://broker:9092", "topic")),
        (("food_delivery", "public.menus"), ("food_delivery", "public.menus")),
    ],
)
def test_others_names_are_respelled(given, expected):
    assert naming.canonical(*given) == expected
