"""Plain data that crosses a boundary, and the protocols on either side of user code."""
