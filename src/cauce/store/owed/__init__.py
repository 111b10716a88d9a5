"""Work that is written with its cause, and deleted once it is done."""
