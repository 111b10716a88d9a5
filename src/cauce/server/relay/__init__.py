"""Empties the outbox: into the lineage graph, and on to a collector."""
