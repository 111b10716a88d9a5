"""Tables and columns from SQL. This imports sqlglot, so a task's process never imports it."""

from cauce.lineage.naming import Name
from cauce.lineage.sql.analysis import analyse
from cauce.lineage.sql.credentials import publishable
from cauce.lineage.sql.results import Analysis, Dataset, Source, Unparsed

__all__ = ["Analysis", "Dataset", "Name", "Source", "Unparsed", "analyse", "publishable"]
