"""Config that names an environment variable, to be read when a run starts."""

import os
from typing import NoReturn, Self


class _Deferred:
    env_var_name: str

    def __str__(self) -> NoReturn:
        # Otherwise a URL built from it would quietly hold the variable's name.
        raise RuntimeError(
            f"{self!r} is only read when given as config. "
            f"For its value here and now, call get_value() or os.getenv({self.env_var_name!r})."
        )

    def __repr__(self) -> str:
        return f"EnvVar({self.env_var_name!r})"


class IntEnvVar(_Deferred, int):
    def __new__(cls, name: str) -> Self:
        self = super().__new__(cls)
        self.env_var_name = name
        return self

    def get_value(self, default: int | None = None) -> int | None:
        text = os.environ.get(self.env_var_name)
        return default if text is None else int(text)


class EnvVar(_Deferred, str):
    def __init__(self, name: str) -> None:
        self.env_var_name = name

    def get_value(self, default: str | None = None) -> str | None:
        return os.environ.get(self.env_var_name, default)

    @staticmethod
    def int(name: str) -> IntEnvVar:
        return IntEnvVar(name)
