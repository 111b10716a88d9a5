"""How large things may be. Each bound stops a runaway before it costs the scheduler or the worker.

docs/reference/limits.md lists them.
"""

from cauce.model.problems import Place, Refusal

MOST_NODES = 100_000
MOST_EDGES = 2_000_000
MOST_COPIES = 250_000
"""Of one mapped task. Each is held in memory, and a product of a few lists can ask for billions."""
MOST_TASKS_OF_RUN = 1_000_000
MOST_RUNS_OF_TICK = 20_000
LARGEST_VALUE = 16 << 30
MOST_RECORDS = 1_000_000
LARGEST_RECORDS = 2 << 30
"""The events and small values of one attempt, which all go into the store."""
LARGEST_DATA = 16 << 20
"""A request, a config, a variable or an event."""
MOST_ENTRIES = 1_000_000
DEEPEST = 100

TOO_DEEP = f"is nested more than {DEEPEST} levels deep"
TOO_MANY = f"has more than {MOST_ENTRIES:,} keys and values"
TOO_LARGE = f"is larger than {LARGEST_DATA >> 20} MiB"


def check_graph(workflow: str, nodes: int = 0, edges: int = 0, place: Place | None = None) -> None:
    if nodes > MOST_NODES:
        raise Refusal(
            f"{workflow!r} has more than {MOST_NODES:,} tasks. Map one task over a list, or split it up.",
            place,
        )
    if edges > MOST_EDGES:
        raise Refusal(
            f"{workflow!r} has more than {MOST_EDGES:,} dependencies. "
            "Join two long lists of tasks through one task between them.",
            place,
        )


def excess(data: object) -> str | None:
    """Say which bound plain data is past. A part counts each time that it is referred to, as in JSON."""
    level, entries, size = [data], 0, 0
    for _ in range(DEEPEST + 1):
        size += sum(len(one) for one in level if isinstance(one, str | bytes))
        if size > LARGEST_DATA:
            return TOO_LARGE
        if not (holders := [one for one in level if isinstance(one, dict | list | tuple)]):
            return None
        entries += sum(len(holder) * (2 if isinstance(holder, dict) else 1) for holder in holders)
        if entries > MOST_ENTRIES:
            return TOO_MANY
        level = []
        for holder in holders:
            level += (*holder, *holder.values()) if isinstance(holder, dict) else holder
    return TOO_DEEP


def check_data(subject: str, data: object, place: Place | None = None) -> None:
    if fault := excess(data):
        raise too_much(subject, fault, place)


def too_much(subject: str, fault: str, place: Place | None = None) -> Refusal:
    return Refusal(f"{subject} {fault}. Keep such data in a file or a table, and give its name.", place)
