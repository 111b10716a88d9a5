"""``DbtCliResource``: turns a call, and the assets that its run selects, into a dbt command."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from cauce.authoring.ops.config.environment import EnvVar
from cauce.authoring.ops.dbt.assets import Models
from cauce.authoring.ops.dbt.invocation import DbtCliInvocation
from cauce.authoring.ops.dbt.manifest import Given
from cauce.authoring.ops.dbt.process import Dbt
from cauce.authoring.ops.dbt.project import DbtProject, project_folder, reuse_parse
from cauce.authoring.ops.dbt.selecting import exactly
from cauce.authoring.ops.dbt.translator import UNIQUE_ID, DagsterDbtTranslator
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.resource_models import ConfigurableResource
from cauce.authoring.ops.running.context import OpExecutionContext


class DbtCliResource(ConfigurableResource[Any]):
    project_dir: str
    global_config_flags: list[str] = []
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None
    dbt_executable: str = "dbt"
    state_path: str | None = None

    def __init__(self, project_dir: str | os.PathLike[str] | DbtProject, **given: Any) -> None:
        if isinstance(project := project_dir, DbtProject):
            for name in ("profiles_dir", "profile", "target", "state_path"):
                given[name] = given.get(name) or getattr(project, name)
            project_dir = project.project_dir
        if not isinstance(project_dir, EnvVar):
            assert not isinstance(project_dir, DbtProject)
            project_dir = str(project_folder(project_dir))
        plain = {name: os.fspath(one) if isinstance(one, os.PathLike) else one for name, one in given.items()}
        plain["project_dir"] = project_dir
        super().__init__(**plain)

    def get_state_args(self) -> list[str]:
        has_state = self.state_path and Path(self.project_dir, self.state_path, "manifest.json").exists()
        return ["--state", str(self.state_path)] if has_state else []

    def get_defer_args(self) -> list[str]:
        return ["--defer", "--defer-state", state[1]] if (state := self.get_state_args()) else []

    def cli(
        self,
        args: Sequence[str],
        *,
        raise_on_error: bool = True,
        manifest: Given | None = None,
        dagster_dbt_translator: DagsterDbtTranslator | None = None,
        context: OpExecutionContext | None = None,
        target_path: str | os.PathLike[str] | None = None,
    ) -> DbtCliInvocation:
        if isinstance(args, str):
            raise DagsterInvariantViolationError(f"dbt's arguments come in a list. Write {args.split()}.")
        models = Models.of(context.assets_def) if context and context.has_assets_def else None
        selection, variables = _selection(context, models) if context and models else ([], {})
        own = context if models else None
        models = models or (None if manifest is None else Models(manifest, dagster_dbt_translator))
        project = models and models.project
        folder = project.project_dir if project else Path(self.project_dir)
        parsed = folder / (project.target_path if project else os.environ.get("DBT_TARGET_PATH", "target"))
        if target_path is None:
            # Each call has its own, since runs overlap.
            names = [context.op_def.name, context.run_id[:7]] if context else []
            target_path = parsed / "-".join([*names, uuid4().hex[:7]])
            reuse_parse(folder, parsed, target_path)
        dbt = Dbt(
            folder,
            self.profiles_dir,
            self.profile,
            self.target,
            self.dbt_executable,
            self.global_config_flags,
        )
        arguments = [*map(os.fspath, args), *selection]
        return DbtCliInvocation(dbt, arguments, folder / target_path, variables, models, own, raise_on_error)


def _selection(context: OpExecutionContext, models: Models) -> tuple[list[str], dict[str, str]]:
    """Return arguments and environment variables."""
    definition = context.assets_def
    tags = {
        name: context.op_def.tags.get(f"dagster_dbt/{name}") for name in ("select", "exclude", "selector")
    }
    if any(tags.values()) and not context.is_subset:
        return [word for name, text in tags.items() if text for word in (f"--{name}", text)], {}
    keys, checks = context.selected_asset_keys, context.selected_asset_check_keys
    implied = {check.key for check in definition.check_specs if check.asset_key in keys}
    # Left to itself, dbt also runs the tests that are nobody's checks. So it is, if none is left out.
    is_exact = checks != implied
    chosen: list[Any] = [spec for spec in definition.specs if spec.key in keys]
    chosen += [check for check in definition.check_specs if is_exact and check.key in checks]
    terms = [
        exactly(models.graph.nodes[one.metadata[UNIQUE_ID]]) for one in chosen if UNIQUE_ID in one.metadata
    ]
    if not terms:
        raise DagsterInvariantViolationError("This run selects nothing of dbt's. Call dbt only if it does.")
    if is_exact:
        return ["--select", *terms], {"DBT_INDIRECT_SELECTION": "empty"}
    return ["--select", *terms, *(["--exclude", tags["exclude"]] if tags["exclude"] else [])], {}
