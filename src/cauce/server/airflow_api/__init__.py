"""The part of Airflow's REST API that outside systems use, as a translation of our own routes.

Every request may pass through ``dialects`` and ``basic``, so this file and those import no routes.
"""
