"""``cauce db import-airflow``."""
