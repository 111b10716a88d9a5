"""What the settings for lineage come to."""

from cauce.model import foreign_variables
from cauce.model.data import Data
from cauce.model.problems import Problem
from cauce.model.settings import Settings
from cauce.store.settings import Configuration


class InForce(Data, frozen=True):
    """A server stores its own, since a command may have been given other variables."""

    enabled: bool
    namespace: str
    source_code: bool
    collector: str | None


def in_force(settings: Settings) -> InForce:
    collector = None
    if settings.lineage and settings.lineage_transport:
        from cauce.lineage.transports import transport_from

        collector = transport_from(settings.lineage_transport.reveal()).describe()
    return InForce(settings.lineage, settings.lineage_namespace, settings.lineage_source_code, collector)


def checked(configuration: Configuration) -> list[Problem]:
    """Refuse a transport that cannot be served, and return warnings."""
    settings = configuration.settings
    if not settings.lineage:
        return []
    if settings.lineage_transport:
        from cauce.lineage.transports import transport_from

        transport_from(settings.lineage_transport.reveal(), configuration.origins["lineage_transport"])
    return [
        Problem(f"Cauce does not read {name}. `cauce lineage check` shows what is in force.")
        for name in foreign_variables.unread()
    ]
