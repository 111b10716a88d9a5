import pytest

from benchmarks.measuring import Figure, figure, in_turns, paired
from benchmarks.ours import STYLES, over
from benchmarks.peers import AIRFLOW, DBOS_POSTGRES, DBOS_SQLITE, LUIGI
from benchmarks.report import table, targets

OURS = STYLES["airflow"]


def test_the_first_run_is_discarded_but_its_result_is_checked():
    runs = [(9.0, 5, 10.0), (1.0, 5, 2.0), (2.0, 5, 3.0), (6.0, 5, 7.0)]
    assert figure("x", "fanout", 200, runs, 5) == Figure("x", "fanout", 201, 2.0, 3.0)
    with pytest.raises(RuntimeError, match="gave 4 for chain, not 5"):
        figure("x", "chain", 20, [(1.0, 4), (1.0, 5)], 5)


def test_each_target_compares_its_own_two_figures():
    figures = [
        Figure(OURS, "chain", 1_000, 4.0),
        Figure(OURS, "chain", 10_000, 64.0),
        Figure(OURS, "chain", 20, 0.1),
        Figure(OURS, "fanout", 201, 1.0),
        Figure(OURS, over(AIRFLOW, "chain"), None, 0.005),
        Figure(OURS, over(AIRFLOW, "fanout"), None, 0.025),
        Figure(AIRFLOW, "fanout", 201, 40.0),
        Figure(LUIGI, "chain", 20, 0.5),
        Figure(OURS, over(DBOS_SQLITE, "chain"), None, 2.0),
        Figure(DBOS_SQLITE, "fanout", 201, 1.25),
        Figure(DBOS_POSTGRES, "fanout", 201, 0.5),
        Figure("Cauce", "--help", None, 0.25),
        Figure("Airflow 3", "--help", None, 3.0),
    ]
    measured = [(round(target.ratio, 2), target.missed) for target in targets(figures) if target.ratio]
    assert measured == [
        (200, False),
        (5, False),
        (2, True),
        (40, True),
        (1.25, False),
        (1.6, True),
        (12, False),
    ]
    assert f"| chain | 20 | {OURS} | 0.100 | 5.00 | 200.0 |  |" in table(figures).splitlines()


def test_a_target_without_its_figures_is_not_a_pass():
    assert {str(target).rpartition(": ")[2] for target in targets([])} == {"not measured"}


def test_a_ratio_pairs_each_round_so_that_a_slow_spell_cancels_out():
    spells = iter([1, 1, *(slowness for slowness in range(1, 21) for _ in range(2))])
    done = in_turns({"off": lambda: [next(spells)], "on": lambda: [1.25 * next(spells)]}, 21)
    found = paired("x", "what", done["on"], done["off"])
    assert (found.value, found.unit) == (1.25, "(1.25 to 1.25, in 20 rounds)")
