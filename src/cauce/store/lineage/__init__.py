"""The lineage graph: OpenLineage events go in, and questions about jobs and datasets are answered."""
