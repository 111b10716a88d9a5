"""``context.instance``: what lasts from one run to the next."""

import weakref
from collections.abc import Sequence
from typing import NoReturn, Self

from cauce.authoring.ops.errors import DagsterInvalidInvocationError, DagsterInvalidPropertyError
from cauce.authoring.ops.past.assets import AssetLookups
from cauce.authoring.ops.past.ledger import Ledger
from cauce.authoring.ops.past.runs import RunLookups
from cauce.model.partitions import PartitionChange
from cauce.model.problems import suggest
from cauce.model.runtime import Past, Runtime, Standalone, current


class DagsterInstance(RunLookups, AssetLookups):
    def __init__(
        self, storage: str | None = None, runtime: Runtime | None = None, past: Past | None = None
    ) -> None:
        """Without a runtime of its own, it stands for the home of whichever process it is in."""
        self._storage = storage
        self._runtime = runtime
        self._past = past

    @classmethod
    def ephemeral(cls, tempdir: str | None = None) -> Self:
        return cls(tempdir, Standalone())

    local_temp = ephemeral

    @classmethod
    def get(cls) -> Self:
        if not isinstance(runtime := current(), Past):
            raise DagsterInvalidInvocationError(
                "DagsterInstance.get() works only in code that Cauce runs. In a script or a test, use "
                "DagsterInstance.ephemeral(), or ask `cauce runs` and `cauce assets`."
            )
        return cls(runtime=runtime)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Its folder goes when it does."""

    def __getattr__(self, name: str) -> NoReturn:
        raise DagsterInvalidPropertyError(
            f"Cauce's instance has no {name!r}.{suggest(name, dir(type(self)))} "
            "docs/reference/dagster.md lists what it offers."
        )

    @property
    def runtime(self) -> Runtime:
        return self._runtime or current()

    @property
    def past(self) -> Past:
        if self._past is None:
            self._past = runtime if isinstance(runtime := self.runtime, Past) else Ledger()
        return self._past

    def storage_directory(self) -> str:
        if self._storage is None:
            from shutil import rmtree
            from tempfile import mkdtemp

            self._storage = mkdtemp(prefix="cauce-")
            weakref.finalize(self, rmtree, self._storage, ignore_errors=True)
        return self._storage

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        return list(self.runtime.partitions(partitions_def_name))

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return partition_key in self.runtime.partitions(partitions_def_name)

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: Sequence[str]) -> None:
        self.runtime.change_partitions(PartitionChange(partitions_def_name, checked_keys(partition_keys)))

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self.runtime.change_partitions(
            PartitionChange(partitions_def_name, deleted=checked_keys([partition_key]))
        )


def instance_for_test(*, temp_dir: str | None = None) -> DagsterInstance:
    return DagsterInstance.ephemeral(temp_dir)


def checked_keys(keys: Sequence[str]) -> tuple[str, ...]:
    if isinstance(keys, str):
        raise DagsterInvalidInvocationError(f"Partition keys come in a list. Write [{keys!r}].")
    for key in (given := tuple(keys)):
        if not (isinstance(key, str) and key and key.isprintable() and "..." not in key):
            raise DagsterInvalidInvocationError(
                f"{key!r} cannot be a partition's key. Use one line of text, without '...'."
            )
    return tuple(map(str, given))
