"""What must hold after a fault run, from the tasks' ledger and the outcomes that the store recorded."""

from collections import Counter, defaultdict

STEP = 5
LOAD_TASKS, LOAD_RESULT = 20, 28


def breaches(ledger, runs, ticks, asked):
    """`runs` are as the API shows them, by workflow and name. `ticks` were due, and `asked` were made."""
    entries = defaultdict(list)
    for entry in ledger:
        entries[entry["workflow"], entry["run"], entry["task"]].append(entry)
        if entry.get("overlaps"):
            yield f"two attempts overlapped: {entry}"
    # A store that had forgotten a success would show only the later one.
    for entry in ledger:
        for task in entry["upstream"]:
            if any(one["at"] > entry["at"] for one in entries[entry["workflow"], entry["run"], task]):
                yield f"{task} ran after its success had let another begin: {entry}"
    for workflow, name in asked - runs.keys():
        yield f"{workflow} {name} is gone"
    for (workflow, name), run in runs.items():
        if run["state"] != "success":
            yield f"{workflow} {name} is {run['state']}"
            continue
        for task in run["tasks"]:
            begun = [entry["attempt"] for entry in entries[workflow, name, task["id"]]]
            if begun != sorted(set(begun)) or begun[-1:] != [task["attempts"]]:
                yield f"{workflow} {name} {task['id']} won in attempt {task['attempts']}, and began {begun}"
            if task["outcomes"] != ["failed"] * (task["attempts"] - 1) + ["success"]:
                yield f"{workflow} {name} {task['id']} has the outcomes {task['outcomes']}"
            if any(entry["at"] > task["ended"] for entry in entries[workflow, name, task["id"]]):
                yield f"{workflow} {name} {task['id']} ran after its success was recorded"
            if task["id"] == "last" and task["value"] != LOAD_RESULT:
                yield f"{workflow} {name} gave {task['value']}"
    made = Counter(tick for tick, _ in {(one["tick"], one["run"]) for one in ledger if "tick" in one})
    for tick in {*ticks, *made}:
        if made[tick] != 1:
            yield f"the tick at {tick:.0f} had {made[tick]} runs"
