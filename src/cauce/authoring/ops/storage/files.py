"""I/O managers that keep a file for each output and partition."""

import pickle
import re
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cauce.authoring.ops.config.scalars import StringSource
from cauce.authoring.ops.config.schema import Field, Noneable
from cauce.authoring.ops.errors import DagsterExecutionLoadInputError, DagsterInvariantViolationError
from cauce.authoring.ops.metadata import MetadataValue
from cauce.authoring.ops.partitions.definitions import MultiPartitionKey
from cauce.authoring.ops.storage.contexts import InputContext, OutputContext
from cauce.authoring.ops.storage.managers import IOManager, IOManagerDefinition
from cauce.model.home import replacing
from cauce.model.values import NeverKept


def only_partition(context: OutputContext) -> str | None:
    if not context.has_asset_partitions:
        return None
    if len(context.asset_partition_keys) > 1:
        raise DagsterInvariantViolationError(
            f"{context.asset_key.to_user_string()!r} returned one value for several partitions, and this I/O "
            "manager keeps one for each. Return a MaterializeResult without a value, use an I/O manager "
            "that takes ranges, or make a run for each partition."
        )
    return context.asset_partition_key


def load_partitions(context: InputContext, load: Callable[[str | None], Any]) -> Any:
    """Give the value of one partition as it is, and those of several in a dict."""
    keys: list[str | None] = list(context.asset_partition_keys) if context.has_asset_partitions else [None]
    found = {}
    for key in keys:
        try:
            found[key] = load(key)
        except (NeverKept, FileNotFoundError) as error:
            if len(keys) > 1 and context.definition_metadata.get("allow_missing_partitions"):
                continue
            if not context.has_asset_key:
                raise
            what = repr(context.asset_key.to_user_string()) + ("" if key is None else f" for {key!r}")
            hint = " A check takes every partition, unless it has a partitions_def." if keys[1:] else ""
            raise DagsterExecutionLoadInputError(
                f"There is no stored value of {what}. Materialize that first or, if it returns no value, "
                f"name it in deps instead of taking it as a parameter.{hint}"
            ) from (None if isinstance(error, NeverKept) else error)
    return found if len(keys) > 1 else next(iter(found.values()), None)


class UPathIOManager(IOManager):
    """The base of managers that say only how to write and read one file."""

    extension: str | None = None

    def __init__(self, base_path: Any = None) -> None:
        self._base_path = base_path or Path()

    @abstractmethod
    def dump_to_path(self, context: OutputContext, obj: Any, path: Any) -> None: ...

    @abstractmethod
    def load_from_path(self, context: InputContext, path: Any) -> Any: ...

    def get_metadata(self, context: OutputContext, obj: Any) -> dict[str, Any]:
        return {}

    def make_directory(self, path: Any) -> None:
        path.mkdir(parents=True, exist_ok=True)

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        path = self._path(context, only_partition(context))
        if context.has_asset_partitions:
            # What the asset stored before it had partitions is in the way of their folder.
            whole = self._path(context, None)
            if whole in path.parents and whole.is_file():
                whole.unlink()
        self.make_directory(path.parent)
        self.dump_to_path(context=context, obj=obj, path=path)
        context.add_output_metadata(
            {"path": MetadataValue("path", str(path))} | self.get_metadata(context, obj)
        )

    def load_input(self, context: InputContext) -> Any:
        return load_partitions(
            context, lambda key: self.load_from_path(context=context, path=self._path(context, key))
        )

    def _base(self, context: InputContext | OutputContext) -> Any:
        return self._base_path

    def _path(self, context: InputContext | OutputContext, key: str | None) -> Any:
        parts = context.asset_key.path if context.has_asset_key else context.get_identifier()
        if key is not None:
            parts.extend(key.keys_by_dimension.values() if isinstance(key, MultiPartitionKey) else [key])
        # A partition's key may come from outside, and must not lead out of the folder.
        joined = "/".join(re.sub("^/", "%2F", part) for part in parts)
        names = [_ESCAPES.get(name, name) for name in joined.split("/")]
        return self._base(context).joinpath(*names[:-1], names[-1] + (self.extension or ""))


_ESCAPES = {"": "%2F", ".": "%2E", "..": "%2E%2E"}


class PickledObjectFilesystemIOManager(UPathIOManager):
    def __init__(self, base_dir: str | None = None) -> None:
        self.base_dir = base_dir

    def _base(self, context: InputContext | OutputContext) -> Path:
        if "://" in (folder := self.base_dir or context.instance.storage_directory()):
            raise DagsterInvariantViolationError(
                f"The base_dir {folder!r} is not a local folder. Subclass UPathIOManager for other storage."
            )
        return Path(folder)

    def dump_to_path(self, context: OutputContext, obj: Any, path: Path) -> None:
        with replacing(path) as file:
            pickle.dump(obj, file, protocol=5)

    def load_from_path(self, context: InputContext, path: Path) -> Any:
        with path.open("rb") as file:
            return pickle.load(file)


fs_io_manager = IOManagerDefinition(
    lambda context: PickledObjectFilesystemIOManager(context.resource_config.get("base_dir")),
    {"base_dir": Field(Noneable(StringSource), is_required=False)},
)
