"""The command line. Commands import what they need when they run, so that ``--help`` stays quick."""


def main() -> None:
    import gc
    import io
    import sys

    # At its usual pace, the collector takes a fifth of the time that the server needs to start.
    gc.set_threshold(50_000)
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
