"""The constants of ``airflow.settings``."""

from cauce.authoring.tasks.services.configuration import airflow_home, conf


def __getattr__(name: str) -> object:
    if name == "TIMEZONE":
        import pendulum

        return pendulum.UTC
    if name in ("DAGS_FOLDER", "PLUGINS_FOLDER"):
        return conf.get("core", name.lower())
    if name == "AIRFLOW_HOME":
        return airflow_home()
    raise AttributeError(name)
