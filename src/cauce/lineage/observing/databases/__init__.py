"""Notes the SQL that a task runs, driver by driver, without parsing it."""
