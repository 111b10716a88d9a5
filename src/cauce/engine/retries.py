"""How long a failed task waits."""

from zlib import crc32

from cauce.model.runs import AttemptId
from cauce.model.spec import RetryPolicy

_LONGEST_DOUBLING = 64
_LARGEST_FACTOR = 50_000.0
"""Its highest power is still a float."""


def retry_delay(policy: RetryPolicy, failed: AttemptId, tries: int) -> float:
    power, factor = min(tries, _LONGEST_DOUBLING), min(policy.factor, _LARGEST_FACTOR)
    multiples = {
        "none": 1,
        "linear": tries,
        "exponential": factor ** (power - 1),
        "cumulative": factor**power - 1,
    }
    wait: float = policy.delay * multiples[policy.backoff]
    # Drawn from the attempt's name: tasks spread out, yet a replay decides the same.
    draw = crc32(f"{failed.run}/{failed.node}/{failed.index}/{failed.number}".encode()) / 2**32
    match policy.jitter:
        case "full":
            wait *= draw
        case "above":
            wait *= 1 + draw
        case "around":
            wait += policy.delay * (2 * draw - 1)
    return max(0.0, wait if policy.max_delay is None else min(wait, policy.max_delay))
