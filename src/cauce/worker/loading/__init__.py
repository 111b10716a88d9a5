"""Imports a user's file, and notes what that depends on."""
