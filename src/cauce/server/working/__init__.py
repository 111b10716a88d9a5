"""The servers' side of workers on other machines."""
