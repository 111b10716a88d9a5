"""The part of a workflow that a run of only some of its assets needs."""

from msgspec.structs import replace

from cauce.engine.graph import Graph
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.targets import Product, Target


def narrowed(graph: Graph, target: Target | None) -> Graph:
    """The work is in proportion to the target. What the workflow no longer has is left out."""
    if target is None or target.is_whole:
        return graph
    products = _products(graph, target)
    kept = {name for product in products for name in graph.makers.get(product.asset, {}).get(product, ())}
    ordered = sorted((graph.links[name] for name in kept), key=lambda links: links.position)
    nodes = tuple(_cut(links.spec, kept, products) for links in ordered)
    return Graph(_with_nodes(graph.spec, nodes))


def _products(graph: Graph, target: Target) -> set[Product]:
    assets = graph.makers.keys() if target.assets is None else target.assets
    if target.checks is None:
        return {product for asset in assets for product in graph.makers.get(asset, ())}
    return {*map(Product, assets), *(Product(*check) for check in target.checks)}


def _cut(node: NodeSpec, kept: set[str], products: set[Product]) -> NodeSpec:
    """An input from outside the run is loaded as it was last stored, so nothing is waited for."""
    inputs = tuple(
        port
        if port.product is None or port.product in products
        else replace(port, sources=(), required=False)
        for port in node.inputs
    )
    return replace(
        node,
        inputs=inputs,
        upstream=tuple(
            dict.fromkeys(one.node for port in inputs for one in port.sources if one.node in kept)
        ),
        products=tuple(one for one in node.products if one in products),
        outlets=tuple(one for one in node.outlets if Product(one.name) in products),
    )


def _with_nodes(spec: WorkflowSpec, nodes: tuple[NodeSpec, ...]) -> WorkflowSpec:
    paths = {node.id.rsplit(".", up)[0] for node in nodes for up in range(1, node.id.count(".") + 1)}
    return replace(
        spec,
        nodes=nodes,
        scopes={node.scope: spec.scopes[node.scope] for node in nodes if node.scope},
        groups=tuple(group for group in spec.groups if group.id in paths) if paths else (),
    )
