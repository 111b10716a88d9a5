"""What must hold after a fault run, from the tasks' ledger and the outcomes that the store recorded."""

from collections import Counter, defaultdict

STEP = 5
LOAD_TASKS, LOAD_RESULT = 20, 28


def breaches(ledger, runs, ticks):
    """`runs` are as the API shows them, by workflow and name. Each of `ticks` was due."""
    entries = defaultdict(list)
    for entry in ledger:
        entries[entry["workflow"], entry["run"], entry["task"]].append(entry)
        if entry.get("overlaps"):
            yield f"two attempts overlapped: {entry}"
    for (workflow, name), run in runs.items():
        if run["state"] != "success":
            yield f"{workflow} {name} is {run['state']}"
            continue
        for task in run["tasks"]:
            begun = [entry["attempt"] for entry in entries[workflow, name, task["id"]]]
            if begun != sorted(set(begun)) or begun[-1:] != [task["attempts"]]:
                yield f"{workflow} {name} {task['id']} won in attempt {task['attempts']}, and began {begun}"
            if any(entry["at"] > task["ended"] for entry in entries[workflow, name, task["id"]]):
                yield f"{workflow} {name} {task['id']} ran after its success was recorded"
            if task["id"] == "last" and task["value"] != LOAD_RESULT:
                yield f"{workflow} {name} gave {task['value']}"
    made = Counter(tick for tick, _ in {(one["tick"], one["run"]) for one in ledger if "tick" in one})
    for tick in {*ticks, *made}:
        if made[tick] != 1:
            yield f"the tick at {tick:.0f} had {made[tick]} runs"
