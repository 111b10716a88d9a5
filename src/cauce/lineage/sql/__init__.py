"""Tables and columns from SQL. Only ``analyse`` imports sqlglot, which most relays never need."""

from cauce.lineage.naming import Name
from cauce.lineage.sql.credentials import publishable
from cauce.lineage.sql.results import Analysis, Dataset, Source, Unparsed
from cauce.model.lineage import Session

__all__ = ["Analysis", "Dataset", "Name", "Source", "Unparsed", "analyse", "publishable"]


def analyse(session: Session) -> Analysis:
    from cauce.lineage.sql import analysis

    return analysis.analyse(session)
