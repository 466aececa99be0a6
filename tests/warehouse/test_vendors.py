"""Engines that cannot be installed, or made busy, against stand-ins for their drivers."""

import sys
import threading
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from clues_core.errors import Cancelled, QueryTimedOut
from clues_core.warehouse.layout import Layout
from clues_core.warehouse.server import _parsed
from clues_core.warehouse.spark import SparkWarehouse
from clues_core.warehouse.stopping import bounded
from clues_core.warehouse.vendors import VENDORS


def test_bigquery_cancels_its_own_job_while_it_runs():
    cancel, stopped, others = threading.Event(), threading.Event(), threading.Event()
    jobs = [SimpleNamespace(job_id="somebody-elses", cancel=others.set)]

    def execute(sql, job_id):
        jobs.append(SimpleNamespace(job_id=job_id, cancel=stopped.set))
        cancel.set()
        stopped.wait(10)

    vendor, cursor = VENDORS["bigquery"], SimpleNamespace(execute=execute, query_job=None)
    connection = SimpleNamespace(_client=SimpleNamespace(list_jobs=lambda max_results: jobs))
    with pytest.raises(Cancelled):
        bounded(
            lambda: vendor.fetch(connection, cursor, "SELECT 1", 1),
            lambda: vendor.interrupt(connection, cursor),
            10,
            cancel,
        )
    assert (stopped.is_set(), others.is_set()) == (True, False)


def test_a_time_limit_on_a_busy_spark_is_no_outage(monkeypatch):
    session, interrupted = MagicMock(), threading.Event()
    session.catalog.currentDatabase.return_value = "cdm"
    session.sql.return_value.collect.return_value = [("cdm", "person", False)]
    session.interruptTag = lambda _: interrupted.set()
    monkeypatch.setitem(sys.modules, "pyspark.logger", MagicMock())
    monkeypatch.setattr("clues_core.warehouse.spark._remote", lambda _: session)
    warehouse = SparkWarehouse("sc://127.0.0.1", Layout(), seconds=0.01, max_rows=10)

    def queued(_):
        """Whatever is sent waits for a free executor until its tag is interrupted, even SELECT 1."""
        interrupted.wait(60)
        raise RuntimeError("The operation was cancelled.")

    session.sql = queued
    with pytest.raises(QueryTimedOut):
        warehouse.run("SELECT COUNT(*) FROM person")
    session.stop.assert_not_called()


def test_urls_reach_their_drivers():
    address, vendor = _parsed("redshift://me@127.0.0.1:5439/omop")
    assert (address.drivername, vendor.dialect) == ("redshift+psycopg2", "redshift")
    plain = "databricks://token:x@127.0.0.1?http_path=p&catalog=c"
    assert [_parsed(url)[0].query["schema"] for url in (plain, f"{plain}&schema=cdm")] == ["default", "cdm"]
