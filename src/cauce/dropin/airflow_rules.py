"""``TriggerRule``, with the old names of rules as aliases."""

from enum import StrEnum

from cauce.authoring.tasks import spellings
from cauce.model.states import Rule

TriggerRule = StrEnum(  # type: ignore[misc]
    "TriggerRule",
    {name.upper(): str(rule) for name, rule in ({rule: rule for rule in Rule} | spellings.rules).items()},
)
