"""``task_state_store`` and ``asset_state_store``: small values that outlast an attempt."""

from __future__ import annotations

import json
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.assets.datasets import Asset
from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.services.variable import mask_secret

if TYPE_CHECKING:
    from cauce.authoring.tasks.running.instance import TaskInstance

NEVER_EXPIRE = timedelta.max


class StateStore:
    """A change is stored before the call returns."""

    def _memo(self, changes: dict[str, str | None]) -> dict[str, str]:
        raise NotImplementedError

    def get(self, key: str, default: Any = None) -> Any:
        if (text := self._memo({}).get(key)) is None:
            return default
        value, expires_at = json.loads(text)
        mask_secret(value, key)
        return value if expires_at is None or time.time() < expires_at else default

    def set(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        expires_at = None if retention is None else time.time() + retention.total_seconds()
        try:
            text = json.dumps([value, expires_at])
        except (TypeError, ValueError) as error:
            raise AirflowFailException(
                f"The state {key!r} must be something that JSON can hold: {error}."
            ) from None
        self._memo({str(key): text})

    def delete(self, key: str) -> None:
        self._memo({key: None})

    def clear(self) -> None:
        self._memo(dict.fromkeys(self._memo({})))

    async def aget(self, key: str, default: Any = None) -> Any:
        return self.get(key, default)

    async def aset(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        self.set(key, value, retention=retention)

    async def adelete(self, key: str) -> None:
        self.delete(key)

    async def aclear(self) -> None:
        self.clear()


class TaskStateStore(StateStore):
    """It belongs to one copy of one task in one run, and is deleted with the run."""

    def __init__(self, ti: TaskInstance, purpose: str = "task") -> None:
        self._runtime, self._subject = ti.dag_run.runtime, f"{purpose} {ti.task_id} {ti.map_index}"

    def _memo(self, changes: dict[str, str | None]) -> dict[str, str]:
        return self._runtime.memo(self._subject, changes, of_run=True)


class AssetStateStore(StateStore):
    """Index it with an inlet or an outlet. A task that has only one need not."""

    def __init__(self, ti: TaskInstance, chosen: Asset | None = None) -> None:
        self._ti = ti
        declared = (one for one in (*ti.task.inlets, *ti.task.outlets) if isinstance(one, Asset))
        self._assets = [chosen] if chosen else list(dict.fromkeys(declared))

    def __getitem__(self, key: Asset | str) -> AssetStateStore:
        for asset in self._assets:
            if asset.is_meant_by(key):
                return AssetStateStore(self._ti, asset)
        raise KeyError(f"{key!r} is not among this task's inlets and outlets.")

    def _memo(self, changes: dict[str, str | None]) -> dict[str, str]:
        if len(self._assets) != 1:
            raise AirflowFailException("Say which inlet or outlet is meant: asset_state_store[asset].")
        return self._ti.dag_run.runtime.memo(f"asset {self._assets[0].uri}", changes, of_run=False)
