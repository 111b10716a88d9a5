"""Builds the web UI into each distribution, so that those who install one need no Node.js."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildUi(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has the bundle already. In a checkout, `make ui` keeps it up to date.
        if (root / "PKG-INFO").exists() or version == "editable":
            return
        if (npm := shutil.which("npm")) is None:
            raise SystemExit(
                "Building Cauce from source needs Node.js 20.19 or newer, with npm, for its web UI. "
                "Install it, or install Cauce from a wheel."
            )
        for command in (["ci", "--include=dev"], ["run", "build"]):
            subprocess.run([npm, *command], cwd=root / "web", check=True)
