"""Trigger rules, as functions of which states the upstreams ended in."""

from functools import cache

from cauce.model.states import Rule, State

# A set of states is a bit mask: no rule cares how many upstreams ended in each.
SUCCESS, FAILED, SKIPPED, UPSTREAM_FAILED = 1, 2, 4, 8
ANY_FAILURE = FAILED | UPSTREAM_FAILED
BIT = {
    State.SUCCESS: SUCCESS,
    State.FAILED: FAILED,
    State.CANCELLED: FAILED,
    State.SKIPPED: SKIPPED,
    State.UPSTREAM_FAILED: UPSTREAM_FAILED,
    State.REMOVED: 0,
}

RUN = State.QUEUED


@cache
def verdict(rule: Rule, seen: int, more_to_come: bool) -> State | None:
    """Return the state that a waiting task moves to, or None if an upstream could still change it."""
    if not more_to_come:
        return _final_verdict(rule, seen)
    # These ask for everything to have ended, whatever the states.
    if rule in (Rule.ALL_DONE, Rule.ALL_DONE_SETUP_SUCCESS):
        return None
    possible = {_final_verdict(rule, seen | later) for later in range(16)}
    return possible.pop() if len(possible) == 1 else None


def teardown_verdict(setups_seen: int) -> State:
    if not setups_seen or setups_seen & SUCCESS:
        return RUN
    return State.SKIPPED if setups_seen == SKIPPED else State.UPSTREAM_FAILED


def _final_verdict(rule: Rule, seen: int) -> State:
    if not seen:
        return RUN
    failure = seen & ANY_FAILURE
    match rule:
        case Rule.ALL_SUCCESS:
            return State.UPSTREAM_FAILED if failure else _run_if(not seen & SKIPPED)
        case Rule.NONE_FAILED:
            return State.UPSTREAM_FAILED if failure else RUN
        case Rule.NONE_FAILED_MIN_ONE_SUCCESS:
            return State.UPSTREAM_FAILED if failure else _run_if(seen & SUCCESS)
        case Rule.ONE_SUCCESS:
            return State.UPSTREAM_FAILED if failure and not seen & SUCCESS else _run_if(seen & SUCCESS)
        case Rule.ALL_DONE_MIN_ONE_SUCCESS:
            return State.UPSTREAM_FAILED if seen == failure else _run_if(not seen & SKIPPED)
        case Rule.ALL_FAILED:
            return _run_if(seen == failure)
        case Rule.ALL_SKIPPED:
            return _run_if(seen == SKIPPED)
        case Rule.NONE_SKIPPED:
            return _run_if(not seen & SKIPPED)
        case Rule.ONE_FAILED:
            return _run_if(failure)
        case Rule.ONE_DONE:
            return _run_if(seen & (SUCCESS | FAILED))
        case Rule.ALL_DONE | Rule.ALL_DONE_SETUP_SUCCESS | Rule.ALWAYS:
            return RUN


def _run_if(condition: int) -> State:
    return RUN if condition else State.SKIPPED
