"""Starts dbt, and reads the events that it logs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cauce.authoring.ops.dbt.manifest import DagsterDbtCliRuntimeError

PARTIAL_PARSE = "partial_parse.msgpack"
_GRACE = 4


@dataclass(frozen=True)
class Dbt:
    project_dir: Path
    profiles_dir: str | os.PathLike[str] | None = None
    profile: str | None = None
    target: str | None = None
    executable: str = "dbt"
    flags: Sequence[str] = ()

    def start(self, arguments: Sequence[str], target_path: Path, **variables: str) -> "DbtProcess":
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        if (program := shutil.which(self.executable, path=path)) is None:
            raise DagsterDbtCliRuntimeError(
                f"There is no command {self.executable!r}. Install dbt-core with your database's adapter, "
                "such as dbt-duckdb."
            )
        chosen = {"--profile": self.profile, "--target": self.target}
        options = [word for name, value in chosen.items() if value for word in (name, value)]
        environment = {
            **os.environ,
            "PYTHONUNBUFFERED": "1",
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DBT_LOG_FORMAT": "json",
            "DBT_USE_COLORS": "false",
            "DBT_PROJECT_DIR": str(self.project_dir),
            "DBT_TARGET_PATH": str(target_path),
            "DBT_LOG_PATH": str(target_path),
            **({"DBT_PROFILES_DIR": str(Path(self.profiles_dir).absolute())} if self.profiles_dir else {}),
            **variables,
        }
        command = [str(Path(program).absolute()), *self.flags, *arguments, *options]
        process = subprocess.Popen(
            command,
            cwd=self.project_dir,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return DbtProcess(process, " ".join(["dbt", *arguments[:1]]), target_path)


class DbtProcess:
    def __init__(self, process: "subprocess.Popen[bytes]", name: str, target_path: Path) -> None:
        self.process = process
        self._name = name
        self._log = target_path / "dbt.log"
        self._errors: list[str] = []
        self._last = ""

    def events(self, echo: bool = True) -> Iterator[dict[str, Any]]:
        """Yield those that have not been read yet, until dbt ends."""
        output = self.process.stdout
        assert output is not None
        try:
            for line in () if output.closed else output:
                event = _event(text := line.decode(errors="replace").rstrip())
                info = event["info"] if event else {"msg": text}
                self._last = (message := str(info.get("msg", ""))) or self._last
                if info.get("level") == "error" and message.strip():
                    self._errors.append(message.strip())
                if echo and info.get("level") != "debug":
                    print(message, flush=True)
                if event:
                    yield event
        except GeneratorExit:
            raise
        except BaseException:
            # On this signal, dbt cancels its queries.
            self.process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE)
            raise
        output.close()
        self.process.wait()

    def finish(self, echo: bool = True) -> DagsterDbtCliRuntimeError | None:
        for _ in self.events(echo):
            pass
        if not self.process.returncode:
            return None
        said = "\n".join(dict.fromkeys(self._errors)) or self._last
        log = f"\nIts log is {self._log}." if self._log.exists() else ""
        return DagsterDbtCliRuntimeError(
            f"`{self._name}` ended with status {self.process.returncode}.\n{said}{log}"
        )


def _event(text: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        if isinstance(event := json.loads(text), dict) and isinstance(event.get("info"), dict):
            return event
    return None
