"""The nodes of an asset job. Each is one use of a definition, for all of its assets or for some."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from cauce.authoring.ops.assets.definition import AssetsDefinition
from cauce.authoring.ops.assets.step import Made
from cauce.authoring.ops.composition import NodeDefinition
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.ports import Out
from cauce.model.targets import CheckKey

Key = str | CheckKey


@dataclass(eq=False)
class Part:
    name: str
    definition: AssetsDefinition
    node_def: NodeDefinition
    outputs: dict[Key, str]
    """Its assets and checks, each with the output that gives it."""
    is_split: bool = False

    @property
    def unit(self) -> str | None:
        return self.name if len(self.outputs) > 1 and not self.definition.can_subset else None

    def origin(self, key: Key) -> tuple[str, str, Out]:
        path, output, port = self.definition.origin(self.outputs[key])
        return self.name + path, output, port

    def made(self, output: str) -> Made:
        definition = self.definition
        check = definition.check_specs_by_output_name.get(output)
        return check or definition.specs_by_key[definition.keys_by_output_name[output]]


def outputs_of(definition: AssetsDefinition) -> dict[Key, str]:
    outputs: dict[Key, str] = {
        key.to_user_string(): name for name, key in definition.keys_by_output_name.items()
    }
    return outputs | {check.key.plain: name for name, check in definition.check_specs_by_output_name.items()}


def parts_of(definitions: list[AssetsDefinition], parents: Mapping[str, list[str]]) -> dict[str, Part]:
    """``parents`` has every asset, each after its own. A definition's name is numbered if it is taken."""
    parts = [Part("", one, one.node_def, outputs_of(one)) for one in definitions if one.node_def]
    while any(len(part.definition.specs) > 1 for part in parts) and (cycle := _cycle(parts, parents)):
        parts = _split(parts, cycle, parents)
    named: dict[str, Part] = {}
    numbers: dict[str, int] = defaultdict(int)
    for part in parts:
        while not part.name or part.name in named:
            base = part.node_def.name
            numbers[base] += 1
            part.name = base if numbers[base] == 1 else f"{base}_{numbers[base]}"
        named[part.name] = part
    return named


def _cycle(parts: list[Part], parents: Mapping[str, list[str]]) -> list[Part]:
    makers = {key: part for part in parts for key in part.outputs}
    sorter: TopologicalSorter[Part] = TopologicalSorter()
    for key, above in parents.items():
        if part := makers.get(key):
            sorter.add(part, *(makers[one] for one in above if makers.get(one, part) is not part))
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _split(parts: list[Part], cycle: list[Part], parents: Mapping[str, list[str]]) -> list[Part]:
    """Another asset lies between two of one definition, which must then run before it and again after it."""
    makers = {key: part for part in parts for key in part.outputs}
    for part in (one for one in cycle if one.definition.can_subset):
        # How often the way to each asset has left this part.
        turns: dict[str, int] = {}
        for key, above in parents.items():
            outside = makers.get(key) is not part
            turns[key] = max((turns[one] + (outside and makers.get(one) is part) for one in above), default=0)
        stages: dict[int, dict[Key, str]] = defaultdict(dict)
        for made, output in part.outputs.items():
            stages[turns[made if isinstance(made, str) else made.asset]][made] = output
        if len(stages) > 1:
            pieces = [Part("", part.definition, part.node_def, stages[turn], True) for turn in sorted(stages)]
            return [new for old in parts for new in (pieces if old is part else [old])]
    raise DagsterInvalidDefinitionError(
        f"These wait for each other: {' -> '.join(part.node_def.name for part in cycle)}. "
        "Split the multi-asset among them, or give it can_subset=True.",
        cycle[0].definition.place,
    )
