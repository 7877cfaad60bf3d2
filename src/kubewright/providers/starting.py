"""Starts a machine that is off. OpenTofu would leave it so."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field

from kubewright.engine.steps import Action, Report, Step
from kubewright.providers.base import machine_step
from kubewright.tofu.engine import Engine

Switch = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Start:
    switch_on: Switch = field(repr=False)
    engine: Engine = field(repr=False)
    then: Action[object] | None

    async def run(self, context: object, report: Report) -> None:
        await self.switch_on()
        self.engine.drop_preview()  # It may have a new public address.
        if self.then:
            await self.then.run(context, report)


def with_starts(steps: Iterable[Step[object]], engine: Engine, switches: Mapping[str, Switch]) -> list[Step[object]]:
    """`switches` are by node. A change that is planned for such a machine follows its start, in the same step."""
    planned = {step.id: step for step in steps}
    for name, switch_on in switches.items():
        change = planned.get(step_id := machine_step(name))
        planned[step_id] = Step(
            id=step_id,
            node=name,
            title="start the machine",
            reason="it is off",
            diff=change.diff if change else (),
            action=Start(switch_on, engine, change.action if change else None),
        )
    return list(planned.values())
