"""The frame of every command: its lock, its log, the approval, and the run."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from kubewright.cluster import logs
from kubewright.cluster.acting.learning import Rebindable
from kubewright.cluster.plan import Outcome, Plan, RunFailedError
from kubewright.cluster.workspace import Workspace, provider_for
from kubewright.engine.interruption import Runner, in_background, run_gently
from kubewright.engine.runner import Listener
from kubewright.errors import RefusedError, combined
from kubewright.hosts.keys import AskPassphrase
from kubewright.masking import Masker
from kubewright.spec.model import ClusterSpec
from kubewright.store.lease import Lease
from kubewright.store.store import Store

MakePlan = Callable[[Workspace], Coroutine[Any, Any, Plan]]


class Options(TypedDict, total=False):
    approve: Callable[[Plan], bool] | None
    on_event: Listener | None
    allow: Collection[str]


@dataclass(frozen=True)
class Command:
    store: Store
    masker: Masker
    spec: ClusterSpec | None
    ask_passphrase: AskPassphrase | None

    @contextlib.contextmanager
    def working(self, allow: Collection[str], lock: Lease | None = None) -> Iterator[tuple[Runner, Workspace]]:
        workspace = Workspace.open(self.store, self.masker, allow, self.ask_passphrase, lock)
        workspace.spec = self.spec
        workspace.backups = self.spec.backups if self.spec else None
        with asyncio.Runner() as runner:
            try:
                yield Runner(runner), workspace
            finally:
                runner.run(workspace.close())

    def change(self, name: str, make: MakePlan, options: Options) -> tuple[Outcome, Workspace]:
        """Plans, lets `approve` see the plan, and runs those same steps."""
        with contextlib.ExitStack() as stack:
            lock = stack.enter_context(self.store.lock(name))
            stack.enter_context(provider_for(self.spec, self.store.record()).exclusive(self.store.cluster, name))
            stack.enter_context(logs.written_to(log := self.store.new_log(name), self.masker))
            runner, workspace = stack.enter_context(self.working(options.get("allow", ()), lock))
            shutil.rmtree(workspace.scratch, ignore_errors=True)
            stack.callback(shutil.rmtree, workspace.scratch, ignore_errors=True)
            start = time.monotonic()
            plan = runner.run(make(workspace))
            planning = time.monotonic() - start
            _require_allowances(plan)
            with in_background(runner):
                if (approve := options.get("approve")) and not approve(plan):
                    raise RefusedError("The plan was not approved. Nothing was changed.")
            start = time.monotonic()
            listener = options.get("on_event") or (lambda event: None)
            # Only a run that has looked at the control planes knows that none has a newer copy.
            if workspace.has_newest_store and name != "destroy":
                runner.run(workspace.mirror())
            assert workspace.tenure
            steps = [replace(step, action=Rebindable(step)) for step in plan.steps]
            endings = run_gently(runner, steps, workspace, listener, workspace.tenure)
        seconds = time.monotonic() - start
        warnings = tuple(workspace.warnings)
        outcome = Outcome(
            plan=plan, endings=tuple(endings), warnings=warnings, seconds=seconds, planning_seconds=planning, log=log
        )
        if outcome.errors:
            raise RunFailedError(outcome, self.masker.mask(combined("", outcome.errors).cause))
        return outcome, workspace


def _require_allowances(plan: Plan) -> None:
    if plan.needs_allow:
        fix = f"To go ahead, add {' '.join(f'--allow {kind}' for kind in plan.needs_allow)}."
        raise RefusedError(
            f"Nothing was changed in {plan.cluster}.", cause="\n".join(plan.needs_allow.values()), fix=fix
        )
