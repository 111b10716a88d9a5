"""Adds the drop-in's import paths to a wheel, and the web UI to each distribution."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Additions(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # An editable install gets the drop-in folder from `dev-mode-dirs`, and has none where this points.
        if self.target_name == "wheel" and version != "editable":
            build_data["force_include"]["src/cauce/dropin/cauce-dropin.pth"] = "cauce-dropin.pth"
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
