"""``cauce settings``."""

from cauce.cli.common import AsJson


def settings(as_json: AsJson = False) -> None:
    """Show each setting, and where its value came from. Secrets are hidden."""
    from cauce.cli.terminal.output import show_json, show_table
    from cauce.store.settings import read_configuration

    shown = read_configuration().shown()
    if as_json:
        show_json(shown)
    else:
        show_table(["SETTING", "VALUE", "FROM"], [list(one.values()) for one in shown])
