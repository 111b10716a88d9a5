"""Packs events and facets for the store."""

import zlib
from typing import Any

from msgspec import json, msgpack

# Half of a small event is the same in all. Stored events need exactly these bytes, so they can never change.
_COMMON = (
    b'"columnLineage":{"inputFields":[{"field":"transformations":[{"subtype":"type":"DIRECT"}]'
    b'"schema":{"fields":[{"name":"outputFacets":{"inputFacets":{"cauce_origin":{"origins":["observed"]'
    b'{"eventTime":"+00:00","eventType":"COMPLETE","eventType":"START","inputs":[],"job":{"facets":{'
    b'"jobType":{JobTypeJobFacet.json#/$defs/JobTypeJobFacet","integration":"jobType":"TASK",'
    b'"processingType":"BATCH"},"ownership":{OwnershipJobFacet.json#/$defs/OwnershipJobFacet","owners":[{'
    b'"sourceCode":{SourceCodeJobFacet.json#/$defs/SourceCodeJobFacet","language":"python","sourceCode":"'
    b'"namespace":"default"},"outputs":[],"producer":"run":{"facets":{"cauce":{"attempt":1,"index":null,'
    b'"runName":"manual__scheduled__","state":"success","task":"workflow":"nominalTime":{'
    b'NominalTimeRunFacet.json#/$defs/NominalTimeRunFacet","nominalEndTime":"nominalStartTime":"parent":{'
    b'ParentRunFacet.json#/$defs/ParentRunFacet","root":{"job":{"name":"run":{"runId":"'
    b'"schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"}'
    b'{"_producer":"https://github.com/OpenLineage/","_schemaURL":"https://openlineage.io/spec/facets/1-0-1/'
)

Facets = dict[str, tuple[float, int, bytes, int]]
"""By name: its event's time and stage, its JSON, and the job that told it. The greatest is in force."""

canonical = json.Encoder(order="sorted").encode
pack = msgpack.Encoder(order="sorted").encode
unpack_facets = msgpack.Decoder(Facets).decode
unpack_times = msgpack.Decoder(dict[str, float]).decode
EMPTY = pack({})


def compress(text: bytes) -> bytes:
    # With the default window and memory, setting up would take longer than the work.
    packer = zlib.compressobj(1, wbits=13, memLevel=5, zdict=_COMMON)
    return packer.compress(text) + packer.flush()


def event(body: bytes) -> dict[str, Any]:
    found: dict[str, Any] = json.decode(zlib.decompressobj(zdict=_COMMON).decompress(body))
    return found
