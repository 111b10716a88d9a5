"""Usage: bare_fork.py COUNT. Forks a process that has imported pandas, and waits for each fork to end."""

import os
import sys
import time

import pandas  # noqa: F401

done = 0
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    if (child := os.fork()) == 0:
        os._exit(0)
    done += os.waitpid(child, 0)[1] == 0
print(f"[{time.perf_counter() - start}, {done}]")
