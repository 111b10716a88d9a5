"""Workflows written as ops, graphs and jobs."""

from cauce.authoring.ops.finder import JobFinder
from cauce.model.workflow import finders

finders.append(JobFinder())
