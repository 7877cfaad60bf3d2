"""Several clusters side by side. Each has its own lock, log and result, so one's failure leaves the others whole."""

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from kubewright.cluster.api import Cluster
from kubewright.cluster.plan import Outcome, Plan
from kubewright.cluster.rehearsal import require_memory
from kubewright.cluster.status import Status
from kubewright.engine.crew import Crew
from kubewright.engine.runner import Event
from kubewright.errors import InputError, RefusedError

Result = TypeVar("Result")
Results = dict[str, Result | Exception]  # By cluster, in the fleet's order.
FleetListener = Callable[[str, Event], None]


class FleetOptions(TypedDict, total=False):
    approve: Callable[[Results[Plan]], bool] | None
    on_event: FleetListener | None
    allow: Collection[str]


@dataclass(frozen=True)
class Fleet:
    """Its methods return a cluster's error in place of its result. Every callback runs in the caller's thread."""

    clusters: Sequence[Cluster]
    at_once: int = 8  # OpenTofu's providers take hundreds of megabytes each.

    def __post_init__(self) -> None:
        if self.at_once < 1:
            raise InputError(f"A fleet cannot work on {self.at_once} clusters at once.", fix="Give 1 or more.")
        if len({cluster.name for cluster in self.clusters}) < len(self.clusters):
            raise InputError("Two clusters of this fleet have the same name.", fix="Give each of them once.")

    def plan(self, *, allow: Collection[str] = ()) -> Results[Plan]:
        return self._run(Crew(self.at_once), lambda cluster: cluster.plan(allow=allow))

    def status(self, *, allow: Collection[str] = (), network: bool = False) -> Results[Status]:
        return self._run(Crew(self.at_once), lambda cluster: cluster.status(allow=allow, network=network))

    def prepare(self, *, on_event: FleetListener | None = None) -> Results[Outcome]:
        return self._change(lambda cluster, on_event, **_: cluster.prepare(on_event=on_event), {"on_event": on_event})

    def apply(self, *, saved: str | Path | None = None, **options: Unpack[FleetOptions]) -> Results[Outcome]:
        """`approve` sees all plans at once, before any step of any cluster."""
        require_memory(self.clusters)
        return self._change(lambda cluster, **own: cluster.apply(saved=saved, **own), options)

    def destroy(self, **options: Unpack[FleetOptions]) -> Results[Outcome]:
        return self._change(lambda cluster, **own: cluster.destroy(**own), options)

    def _change(self, change: Callable[..., Outcome], options: FleetOptions) -> Results[Outcome]:
        crew = Crew[Outcome](self.at_once)
        plans = dict[str, Plan]()
        approve = options.get("approve")
        listener = options.get("on_event")

        def job(cluster: Cluster) -> Outcome:
            def wait_for_all(plan: Plan) -> bool:
                plans[cluster.name] = plan
                return not plan.steps or crew.pause(cluster.name)

            def on_event(event: Event) -> None:
                if listener:
                    crew.tell(functools.partial(listener, cluster.name, event))

            return change(cluster, approve=wait_for_all, on_event=on_event, allow=options.get("allow", ()))

        def decide() -> bool:
            failures = {name: x for name, x in crew.results.copy().items() if isinstance(x, Exception)}
            seen: Results[Plan] = {**failures, **plans}
            if approve and not approve({cluster.name: seen[cluster.name] for cluster in self.clusters}):
                raise RefusedError("The plans were not approved. Nothing was changed.")
            return True

        return self._run(crew, job, decide)

    def _run(
        self, crew: Crew[Result], job: Callable[[Cluster], Result], decide: Callable[[], bool] = lambda: True
    ) -> Results[Result]:
        answers: dict[str, str] = {}

        def asking_once(cluster: Cluster) -> Cluster:
            if not (ask := cluster.ask_passphrase):
                return cluster

            def passphrase(key: str) -> str:
                return answers[key] if key in answers else answers.setdefault(key, ask(key))

            return replace(cluster, ask_passphrase=lambda key: crew.ask(functools.partial(passphrase, key)))

        crew.run({x.name: functools.partial(job, asking_once(x)) for x in self.clusters}, decide)
        return {cluster.name: crew.results[cluster.name] for cluster in self.clusters}
