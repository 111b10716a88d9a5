import pytest

from cauce.dropin import dagster_integrations, dagster_names
from cauce.dropin.dagster_integrations import backoff
from cauce.dropin.importer import load


def test_every_name_leads_somewhere():
    tables = (dagster_integrations.with_internals(dagster_names.TABLE), dagster_integrations.DBT)
    assert all(load(target) for table in tables for names in table.values() for target in names.values())


def test_a_name_is_the_same_under_its_internal_path():
    import dagster
    from dagster._core.definitions.asset_selection import AssetSelection

    assert AssetSelection is dagster.AssetSelection


def test_backoff_tries_so_many_more_times():
    tries = []

    def locked():
        tries.append(1)
        raise OSError

    with pytest.raises(OSError):
        backoff(locked, (OSError,), max_retries=2, delay_generator=iter([0, 0]))
    assert len(tries) == 3
