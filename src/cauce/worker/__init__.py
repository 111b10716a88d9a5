"""The only place where user code runs.

A single-threaded worker forks a template, which imports a file once and forks a child for each job.
``supervisor``, ``template`` and ``child`` are the worker's view of those; ``*_process`` is what runs in them.
"""
