"""Tables and columns from SQL. This imports sqlglot, so a task's process never imports it."""
