import logging

import pytest

from cauce.authoring.tasks.services.hook import BaseHook
from cauce.model.problems import Refusal


def test_a_subclass_that_skips_init_finds_its_connection_and_logs(monkeypatch, caplog):
    class RatesHook(BaseHook):
        def __init__(self, conn_id):
            self.conn_id = conn_id

        def get_conn(self):
            self.log.info("connecting")
            return self.get_connection(self.conn_id).host

    monkeypatch.setenv("AIRFLOW_CONN_RATES", "http://rates.example.com")
    caplog.set_level(logging.INFO)
    assert RatesHook("rates").get_conn() == "rates.example.com"
    assert caplog.messages == ["connecting"]


def test_the_hook_is_chosen_by_the_connections_type(database, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", database.uri)
    hook = BaseHook.get_hook("shop", {"log_sql": False})
    assert (hook.conn_type, hook.get_conn_id(), hook.log_sql) == (database.kind, "shop", False)
    assert hook.get_first("SELECT 6 * 7") == (42,)


def test_a_type_without_a_hook_lists_those_with_one(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", "postgress://db")
    with pytest.raises(Refusal, match=r"Did you mean 'postgres'.*mysql, postgres, smtp, sqlite"):
        BaseHook.get_hook("shop")
