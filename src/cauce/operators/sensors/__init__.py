"""Tasks that wait, each beside the trigger that it defers to."""
