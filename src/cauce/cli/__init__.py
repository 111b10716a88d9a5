"""The command line. Commands import what they need when they run, so that ``--help`` stays quick."""


def main() -> None:
    import sys

    from cauce.cli.app import app
    from cauce.model.problems import Refusal

    try:
        app(prog_name="cauce")
    except Refusal as refusal:
        from cauce.cli.output import show_problems

        show_problems("error", refusal.problems)
        sys.exit(2)
