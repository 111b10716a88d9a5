"""What ``--select`` and ``--partition`` ask a run to be for."""

from collections.abc import Sequence

from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_selections import target_of
from cauce.model.assets import AssetSpec
from cauce.model.problems import Refusal
from cauce.model.selection_text import parse_selection
from cauce.model.targets import Target, read_choice


def targeted(
    assets: Sequence[AssetSpec], workflow: str | None, select: Sequence[str], partition: str | None
) -> tuple[str | None, Target]:
    """Return the workflow too, which for a selection is its assets' own unless one was named."""
    choice = None if partition is None else read_choice(partition)
    if not select:
        return workflow, Target(partition=choice)
    text = ",".join(select)
    graph = AssetGraph(sorted(assets, key=lambda asset: asset.role != "external"))
    target = target_of(parse_selection(text), graph)
    owners = {
        graph[key].workflow for key in (*(target.assets or ()), *(one.asset for one in target.checks or ()))
    }
    if not owners:
        raise Refusal(
            f"{text!r} selects nothing that this file can materialize. `cauce inspect` lists its assets."
        )
    if workflow is not None:
        return workflow, Target(target.assets, None, choice)
    if len(owners) > 1:
        raise Refusal(f"{text!r} selects assets of several Definitions. Merge those, or run each apart.")
    return owners.pop(), Target(target.assets, target.checks, choice)
