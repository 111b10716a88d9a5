"""The Airflow style: DAGs of operators and decorated functions."""
