"""What a cluster costs a month, before a plan and after it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from kubewright.engine.steps import Step
from kubewright.providers.base import Inventory


@dataclass(frozen=True)
class Price:
    """Without VAT and traffic."""

    currency: str
    now: Decimal
    after: Decimal
    autoscaled: dict[str, tuple[Decimal, Decimal]] = field(default_factory=dict)  # What each pool adds, from and to.


def price_of(inventory: Inventory, steps: Iterable[Step[Any]]) -> Price | None:
    if inventory.currency is None:
        return None
    now = sum((item.cost for item in inventory.resources), Decimal(0))
    # What controllers made is in no inventory, so deleting it must not take the sum below nothing.
    after = max(now + sum(step.cost or 0 for step in steps), Decimal(0))
    return Price(inventory.currency, now, after, inventory.scaling_costs)
