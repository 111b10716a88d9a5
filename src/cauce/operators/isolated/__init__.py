"""Tasks that call their function in another Python interpreter."""
