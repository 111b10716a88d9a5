"""How the processes on one store find, wake and exclude each other."""
