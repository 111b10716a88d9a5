"""The only place where user code runs.

A single-threaded worker forks a template, which imports a file once and forks a child for each job.
``supervisor``, ``templates.template`` and ``children.child`` are the worker's view of those. A module whose
name ends in ``process`` is what runs in one.
"""
