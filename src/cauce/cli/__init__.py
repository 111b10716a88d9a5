"""The command line. Commands import what they need when they run, so that ``--help`` stays quick."""

_WITH_A_WORKER = (["run"], ["job"], ["inspect"])


def main() -> None:
    import atexit
    import gc
    import sys

    # At its usual pace, the collector takes a fifth of the time that the server needs to start.
    gc.set_threshold(50_000)
    # And its last rounds, over all that was imported, would take a quarter of a short command's.
    atexit.register(gc.freeze)
    if sys.argv[1:2] in _WITH_A_WORKER:
        from cauce.executors.starting import worker_ahead

        with worker_ahead():
            _obey()
    else:
        _obey()


def _obey() -> None:
    import io
    import sys

    from cauce.cli.app import app
    from cauce.model.problems import Refusal

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tasks may print anything, whatever this terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cauce")
    except Refusal as refusal:
        from cauce.cli.terminal.output import show_problems

        show_problems("error", refusal.problems)
        sys.exit(2)
