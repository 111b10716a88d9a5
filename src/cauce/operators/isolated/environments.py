"""Making a virtual environment, for one call or to be kept."""

import fcntl
import json
import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from cauce.authoring.tasks.exceptions import AirflowException


@dataclass(frozen=True)
class Recipe:
    version: str | None
    requirements: list[str]
    inherits: bool
    """It also sees the packages of Cauce's own environment, if their Python is the same."""
    pip_options: list[str]
    index_urls: list[str] | None

    @contextmanager
    def python(self, cache: str | os.PathLike[str] | None) -> Iterator[str]:
        """Yield the interpreter of an environment made to this recipe."""
        if cache is None:
            with TemporaryDirectory(prefix="cauce-venv-") as scratch:
                yield self._make(Path(scratch))
            return
        # In a shared folder such as /tmp, another user must not be able to supply the interpreter.
        own = Path(cache, f"cauce-venvs-{os.getuid()}")
        own.mkdir(0o700, parents=True, exist_ok=True)
        if own.lstat().st_uid != os.getuid():
            raise AirflowException(f"{own} belongs to another user. Choose another venv_cache_path.")
        folder = (
            own / sha256(json.dumps([astuple(self), self._base(), sys.version]).encode()).hexdigest()[:20]
        )
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                shutil.rmtree(folder, ignore_errors=True)
                self._make(folder)
                (folder / "complete").touch()
        yield str(folder / "bin" / "python")

    def _base(self) -> str:
        ours = "{}.{}.{}.".format(*sys.version_info)
        if not self.version or ours.startswith(f"{self.version}."):
            return sys.executable
        if not (found := shutil.which(f"python{self.version}")):
            raise AirflowException(
                f"There is no python{self.version} on the PATH. Install it, or drop python_version."
            )
        return found

    def _make(self, folder: Path) -> str:
        base, python = self._base(), str(folder / "bin" / "python")
        shares = self.inherits and base == sys.executable
        flags = {
            "--without-pip": not self.requirements,
            "--system-site-packages": self.inherits and not shares,
        }
        _step(
            "The environment could not be made", [base, "-m", "venv", *filter(flags.get, flags), str(folder)]
        )
        if shares:
            # `--system-site-packages` would give those of the base Python, and Cauce may be in a venv itself.
            additions = "".join(f"; site.addsitedir({path!r})" for path in site.getsitepackages())
            (packages,) = folder.glob("lib/*/site-packages")
            (packages / "inherited.pth").write_text(f"import site{additions}\n")
        if self.requirements:
            self._install(python, folder)
        return python

    def _install(self, python: str, folder: Path) -> None:
        (listed := folder / "requirements.txt").write_text("\n".join(self.requirements), encoding="utf-8")
        # By the environment, since a URL may hold a password and a command line is there for all to see.
        env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
        if self.index_urls:
            env |= {"PIP_INDEX_URL": self.index_urls[0], "PIP_EXTRA_INDEX_URL": " ".join(self.index_urls[1:])}
        elif self.index_urls is not None:
            env["PIP_NO_INDEX"] = "1"
        command = [python, "-m", "pip", "install", *self.pip_options, "-r", str(listed)]
        _step("The requirements could not be installed", command, os.environ | env)
        listed.unlink()


def _step(failure: str, command: list[str], env: dict[str, str] | None = None) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env, check=False)
    output = (done.stdout + done.stderr).decode(errors="backslashreplace")
    print(output, end="", flush=True)
    if done.returncode:
        raise AirflowException(f"{failure}: {output.strip().rpartition(chr(10))[2]}")
