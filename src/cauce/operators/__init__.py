"""Built-in operators, sensors and database hooks."""
