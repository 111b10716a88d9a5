"""Tells people of failures and missed deadlines."""
