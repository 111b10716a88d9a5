"""Joins the decisions about assets with the store."""
