"""Tasks that run a shell command."""

import os
import shutil
import subprocess
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from cauce.authoring.tasks.exceptions import AirflowException, AirflowSkipException
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.services.configuration import airflow_home
from cauce.authoring.tasks.services.environment import about_the_task
from cauce.operators.python import Decorated

_LONGEST_ARGUMENT = 100_000
"""Linux refuses one of 128 KiB."""


class SubprocessResult(NamedTuple):
    exit_code: int
    output: str
    """The last line."""


class SubprocessHook:
    sub_process: subprocess.Popen[bytes] | None = None

    def run_command(
        self,
        command: Sequence[str],
        env: dict[str, str] | None = None,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
    ) -> SubprocessResult:
        if cwd is None:
            with TemporaryDirectory(prefix="cauce-command-", ignore_cleanup_errors=True) as scratch:
                return self.run_command(command, env, output_encoding, scratch)
        line = ""
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env=env,
        ) as self.sub_process:
            for raw in self.sub_process.stdout or ():
                line = raw.decode(output_encoding, errors="backslashreplace").rstrip()
                print(line, flush=True)
        return SubprocessResult(self.sub_process.returncode, line)

    def send_sigterm(self) -> None:
        if self.sub_process:
            self.sub_process.terminate()


class RunsCommand(BaseOperator):
    template_fields: Sequence[str] = ("bash_command", "env", "cwd")
    _hook: SubprocessHook | None = None

    def __init__(
        self,
        *,
        bash_command: str,
        env: dict[str, str] | None = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        self.cwd = cwd

    def reads_dates(self) -> bool:
        return False

    def get_env(self, context: Any) -> dict[str, str]:
        # Commands written for Airflow's images count on it, and would otherwise work on the root folder.
        inherited = {"AIRFLOW_HOME": airflow_home(), **os.environ}
        return {
            **(inherited if self.env is None or self.append_env else {}),
            **{name: str(value) for name, value in (self.env or {}).items()},
            **about_the_task(),
        }

    def run_command(self, context: Any) -> tuple[int, str]:
        """Return its exit code and the last line of its output."""
        if not isinstance(self.bash_command, str):
            raise AirflowException(f"The command must be text, not {type(self.bash_command).__name__}.")
        if self.cwd is not None and not Path(self.cwd).is_dir():
            raise AirflowException(f"cwd is {str(self.cwd)!r}, which is not a folder. Create it first.")
        with TemporaryDirectory(prefix="cauce-bash-", ignore_cleanup_errors=True) as scratch:
            return self._run(self.get_env(context), scratch)

    def _run(self, env: dict[str, str], scratch: str) -> tuple[int, str]:
        arguments = ["-c", self.bash_command]
        if len(self.bash_command.encode()) > _LONGEST_ARGUMENT:
            arguments = [f"{scratch}/.command.sh"]
            Path(arguments[0]).write_text(self.bash_command, encoding="utf-8")
        # Found on our own PATH, since the command's environment may have none.
        command = [shutil.which("bash") or "bash", *arguments]
        self._hook = SubprocessHook()
        return self._hook.run_command(command, env, self.output_encoding, self.cwd or scratch)

    def on_kill(self) -> None:
        if self._hook:
            self._hook.send_sigterm()


class BashOperator(RunsCommand):
    """Its value is the last line of the command's output."""

    template_ext: Sequence[str] = (".sh", ".bash")

    def __init__(
        self,
        *,
        skip_on_exit_code: int | Container[int] | None = 99,
        output_processor: Callable[[str], Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.skip_on_exit_code = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        )
        self.output_processor = output_processor

    def execute(self, context: Any) -> Any:
        code, last_line = self.run_command(context)
        if code in self.skip_on_exit_code:
            raise AirflowSkipException(f"The command exited with code {code}.")
        if code:
            ending = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
            raise AirflowException(
                f"The command {ending}." + (f" Its last line: {last_line}" if last_line else "")
            )
        return self.output_processor(last_line) if self.output_processor else last_line


class DecoratedBash(Decorated, BashOperator):
    """The function returns the command, which may be a template or the name of a template file."""

    custom_operator_name = "@task.bash"
    template_fields: Sequence[str] = (*Decorated.template_fields, "env", "cwd")
    # The function's arguments are not scripts to be read, whatever they end in.
    template_ext: Sequence[str] = ()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(bash_command="", **kwargs)

    def execute(self, context: Any) -> Any:
        command = self.call_function(context)
        if not (isinstance(command, str) and command.strip()):
            raise AirflowException(f"A @task.bash function must return its command as text, not {command!r}.")
        self.template_ext = BashOperator.template_ext
        self.bash_command = self.render_template(command, context)
        return super().execute(context)
