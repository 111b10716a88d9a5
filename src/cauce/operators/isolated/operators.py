"""``PythonVirtualenvOperator`` and ``ExternalPythonOperator``, with their branch and decorator forms."""

import os
from collections.abc import Container, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import FunctionType
from typing import Any
from urllib.parse import quote, urlsplit

from cauce.authoring.tasks.exceptions import AirflowException, AirflowSkipException, BadDefinition
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.environment import about_the_task
from cauce.operators.branch import BranchPythonOperator
from cauce.operators.python import Decorated, PythonOperator

_SERIALIZERS = ("pickle", "cloudpickle", "dill")


def is_venv_installed() -> bool:
    """Environments are made with the standard library."""
    return True


class _Isolated(PythonOperator):
    """Only the function's own source is sent, so it imports what it needs itself."""

    def __init__(
        self,
        *,
        serializer: str | None = None,
        use_dill: bool = False,
        string_args: Iterable[str] | None = None,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: dict[str, str] | None = None,
        inherit_env: bool = True,
        expect_airflow: bool = True,
        expect_pendulum: bool = False,
        **kwargs: Any,
    ) -> None:
        """What the other interpreter has is found out there, whatever is expected of it."""
        super().__init__(**kwargs)
        if not isinstance(self.python_callable, FunctionType) or self.python_callable.__name__ == "<lambda>":
            raise BadDefinition(
                f"{self.operator_name} needs a function made with def, whose source it sends."
            )
        self.serializer = serializer or ("dill" if use_dill else "pickle")
        if self.serializer not in _SERIALIZERS:
            raise BadDefinition(f"serializer must be one of {', '.join(_SERIALIZERS)}, not {serializer!r}.")
        self.string_args = list(string_args or ())
        self.skip_on_exit_code = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code
        )
        self.env_vars, self.inherit_env = env_vars, inherit_env

    def interpreter(self) -> AbstractContextManager[str]:
        raise NotImplementedError

    def call_function(self, context: Any) -> Any:
        from cauce.operators.isolated.calling import Exited, call_in

        env = {**(os.environ if self.inherit_env else {}), **about_the_task(), **(self.env_vars or {})}
        try:
            with self.interpreter() as python:
                return call_in(
                    python,
                    self.python_callable,
                    tuple(self.op_args),
                    {"templates_dict": self.templates_dict, **self.op_kwargs},
                    context,
                    serializer=self.serializer,
                    string_args=self.string_args,
                    env={name: str(value) for name, value in env.items()},
                )
        except Exited as exited:
            if exited.code in (self.skip_on_exit_code or ()):
                raise AirflowSkipException(str(exited)) from None
            raise


class ExternalPythonOperator(_Isolated):
    template_fields: Sequence[str] = (*PythonOperator.template_fields, "python")

    def __init__(self, *, python: str | os.PathLike[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.python = python

    def interpreter(self) -> AbstractContextManager[str]:
        python = os.fspath(self.python)
        if not (os.path.isfile(python) and os.access(python, os.X_OK)):  # noqa: PTH113 - pathlib slows every start
            raise AirflowException(
                f"python is {python!r}, which is not a program. Give an interpreter's full path."
            )
        return nullcontext(python)


class PythonVirtualenvOperator(_Isolated):
    template_fields: Sequence[str] = (
        *PythonOperator.template_fields,
        "requirements",
        "index_urls",
        "index_urls_from_connection_ids",
        "venv_cache_path",
    )
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: str | Iterable[str] | None = None,
        python_version: str | None = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: str | Iterable[str] | None = None,
        index_urls_from_connection_ids: str | Iterable[str] | None = None,
        venv_cache_path: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.requirements, self.index_urls = _listed(requirements), _listed(index_urls)
        self.index_urls_from_connection_ids = _listed(index_urls_from_connection_ids)
        self.python_version, self.system_site_packages = python_version, system_site_packages
        self.pip_install_options, self.venv_cache_path = pip_install_options, venv_cache_path

    def interpreter(self) -> AbstractContextManager[str]:
        from cauce.operators.isolated.environments import Recipe

        requirements = [*map(str, _listed(self.requirements) or ())]
        if self.serializer != "pickle":
            requirements.append(self.serializer)
        urls = _listed(self.index_urls)
        if self.index_urls_from_connection_ids:
            urls = [*(urls or ()), *map(_index_url, self.index_urls_from_connection_ids)]
        version = str(self.python_version) if self.python_version else None
        options = list(self.pip_install_options or ())
        recipe = Recipe(version, sorted(requirements), self.system_site_packages, options, urls)
        return recipe.python(self.venv_cache_path or None)


def _listed(given: Any) -> Any:
    """Another task's output stays as it is, until it is rendered."""
    return [given] if isinstance(given, str) else list(given) if isinstance(given, tuple | set) else given


def _index_url(conn_id: str) -> str:
    connection = Connection.get(conn_id)
    parts = urlsplit(connection.host or "")
    login = ":".join(quote(part, safe="") for part in (connection.login, connection.password) if part)
    return parts._replace(netloc=f"{login}@{parts.netloc}" if login else parts.netloc).geturl()


class BranchPythonVirtualenvOperator(BranchPythonOperator, PythonVirtualenvOperator):
    pass


class BranchExternalPythonOperator(BranchPythonOperator, ExternalPythonOperator):
    pass


class DecoratedVirtualenv(Decorated, PythonVirtualenvOperator):
    custom_operator_name = "@task.virtualenv"


class DecoratedExternalPython(Decorated, ExternalPythonOperator):
    custom_operator_name = "@task.external_python"


class DecoratedBranchVirtualenv(Decorated, BranchPythonVirtualenvOperator):
    custom_operator_name = "@task.branch_virtualenv"


class DecoratedBranchExternalPython(Decorated, BranchExternalPythonOperator):
    custom_operator_name = "@task.branch_external_python"
