"""Lets steps have their resources changed. Steps that begin together share one run of OpenTofu."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError, RefusedError, combined
from kubewright.tofu import programs, state
from kubewright.tofu.commands import Complaint, Folder, Message, folder_with
from kubewright.tofu.config import Config
from kubewright.tofu.state import Found, State

_GATHERING_SECONDS = 0.2
_VERBS = {"create": "making", "update": "changing", "delete": "deleting"}


class StateShelf(Protocol):
    def tofu_state(self, provider: str) -> str | None: ...

    def save_tofu_state(self, provider: str, text: str) -> None: ...


@dataclass(frozen=True)
class Preview:
    """OpenTofu's plan for all that is to exist. What is to go is not in it."""

    config: Config
    actions: Mapping[str, str]  # By address: `create`, `update`, and `replace` where that was asked for.
    arguments: Mapping[str, Sequence[str]]  # Those that an update changes, or that force a replacement.
    imports: frozenset[str]

    @property
    def replaced(self) -> list[str]:
        anew = (address for address, action in self.actions.items() if action not in ("create", "update"))
        return sorted(address for address in anew if not self.config.blocks[address].is_disposable)


@dataclass(frozen=True)
class Order:
    """A step's action. OpenTofu sees only these resources and what they need, and deletes only `deletes`."""

    engine: "Engine" = field(repr=False)
    config: Config = field(repr=False)
    keeps: frozenset[str] = frozenset()
    deletes: frozenset[str] = frozenset()
    forgets: frozenset[str] = frozenset()  # The cloud deletes these along with `deletes`.
    is_unneeded: bool = False  # Nothing that stays needs `deletes`, whatever the state says.

    async def run(self, context: object, report: Report) -> None:
        await self.engine.carry_out(self, report)


@dataclass(eq=False)
class _Ticket:
    order: Order
    report: Report
    is_served: bool = False
    error: KubewrightError | None = None

    @property
    def addresses(self) -> frozenset[str]:
        return self.order.keeps | self.order.deletes


class Engine:
    """One for each cloud of a command. `variables` gives the credentials, afresh for each run."""

    def __init__(self, provider: str, shelf: StateShelf, variables: Callable[[], Awaitable[Mapping[str, str]]]) -> None:
        self._provider, self._shelf, self._variables = provider, shelf, variables
        self._state: State = {}
        self._imports: set[str] = set()
        self._unused: tuple[Preview, bytes] | None = None  # The plan that was shown, for as long as nothing has run.
        self._waiting: list[_Ticket] = []
        self._turn = asyncio.Lock()

    def stored(self) -> State:
        return state.parsed(self._shelf.tofu_state(self._provider))

    def adopt(self, found: Sequence[Found], order: Sequence[str], *, without: Collection[str] = ()) -> None:
        """Comes before all else, so that nothing is made twice. The store gets it with the first change.

        `without` are addresses that another engine will have deleted by then.
        """
        kept = [item for item in found if item.address not in without]
        self._state, self._imports = state.with_imports(
            state.without(self.stored(), without), self._provider, kept, order
        )

    def addresses(self) -> set[str]:
        """Of all that was adopted."""
        return set(state.attributes_in(self._state))

    def save(self) -> None:
        self._shelf.save_tofu_state(self._provider, json.dumps(self._state))

    async def preview(self, config: Config, *, shows_replacements: bool = False) -> Preview:
        await programs.fetch(self._provider)
        replaceable = [address for address, block in config.blocks.items() if shows_replacements or block.is_disposable]
        with folder_with(config, self._state, await self._variables()) as folder:
            actions = await _checked_plan(folder, config, config.blocks, replaceable)
            arguments = await folder.changed_arguments() if set(actions.values()) - {"create"} else {}
            preview = Preview(config, actions, arguments, frozenset(self._imports & config.blocks.keys()))
            self._unused = None if preview.replaced else (preview, folder.plan_file.read_bytes())
        return preview

    def drop_preview(self) -> None:
        """For a step that has changed the cloud without OpenTofu."""
        self._unused = None

    async def carry_out(self, order: Order, report: Report) -> None:
        self._waiting.append(ticket := _Ticket(order, report))
        report("waiting for OpenTofu")
        await asyncio.sleep(_GATHERING_SECONDS)
        async with self._turn:
            if not ticket.is_served:
                await self._serve([x for x in self._waiting if x.order.config is order.config])
        if ticket.error:
            raise ticket.error

    async def _serve(self, tickets: list[_Ticket]) -> None:
        for ticket in tickets:
            self._waiting.remove(ticket)
            ticket.is_served = True
            ticket.error = KubewrightError("Its run of OpenTofu failed in another step.")
        config = tickets[0].order.config
        targets = {address for ticket in tickets for address in ticket.addresses}
        unneeded = {address for x in tickets if x.order.is_unneeded for address in x.order.deletes}
        forgotten = {address for ticket in tickets for address in ticket.order.forgets}
        self._state = state.released(state.without(self._state, forgotten), unneeded)
        await programs.fetch(self._provider)
        with folder_with(config, self._state, await self._variables()) as folder:
            unused, self._unused = self._unused, None
            if unused and unused[0].config is config and unused[0].actions.keys() <= targets <= config.blocks.keys():
                pending = set(unused[0].actions)
                folder.plan_file.write_bytes(unused[1])
            else:
                deletes = {address for ticket in tickets for address in ticket.order.deletes}
                pending = set(await _checked_plan(folder, config, targets, deletes))
            try:
                complaints = await folder.apply(_progress(tickets, pending))
            finally:
                self._state = folder.state() or self._state
                self.save()
        for ticket in tickets:
            # What belongs to no step is told by the first.
            own = [
                x
                for x in complaints
                if x.address in ticket.addresses or (ticket is tickets[0] and x.address not in targets)
            ]
            if own:
                ticket.error = _explained(config, own)
            elif complaints and ticket.addresses & pending:
                ticket.error = KubewrightError(f"{min(ticket.addresses & pending)} needs something that failed.")
            else:
                ticket.error = None


async def _checked_plan(
    folder: Folder, config: Config, targets: Collection[str], deletes: Collection[str]
) -> dict[str, str]:
    actions, complaints = await folder.plan(targets)
    if complaints:
        raise _explained(config, complaints)
    unordered = sorted(x for x, action in actions.items() if action not in ("create", "update") and x not in deletes)
    if unordered:
        raise unplanned(Preview(config, actions, await folder.changed_arguments(), frozenset()), unordered)
    return actions


def unplanned(preview: Preview, addresses: Sequence[str]) -> RefusedError:
    lines, blocks = [], preview.config.blocks
    for address in addresses:
        of = f" of {blocks[address].part}" if address in blocks else ""
        why = f", because of {', '.join(causes)}" if (causes := preview.arguments.get(address)) else ""
        lines.append(f"- {preview.actions[address]} {address}{of}{why}")
    return RefusedError(
        "OpenTofu would destroy what kubewright has not planned to.",
        cause="\n".join(lines),
        fix="Put that setting back. To get a new one in its place, give it another name in the file.",
    )


def _progress(tickets: Sequence[_Ticket], pending: set[str]) -> Callable[[Message], None]:
    """It takes what is done out of `pending`."""
    owners = {address: ticket for ticket in tickets for address in ticket.addresses & pending}

    def listen(message: Message) -> None:
        if not message.get("type", "").startswith("apply_"):
            return
        address, action = message["hook"]["resource"]["addr"], message["hook"]["action"]
        if message["type"] == "apply_complete":
            pending.discard(address)
        if ticket := owners.get(address):
            done = 1 - len(ticket.addresses & pending) / len(ticket.addresses)
            if done == 1:
                ticket.report("waiting for the rest of OpenTofu's run", done)
            elif message["type"] == "apply_start":
                ticket.report(f"{_VERBS.get(action, action)} {address}", done)

    return listen


def _explained(config: Config, complaints: Sequence[Complaint]) -> KubewrightError:
    """One for each part, whose resources mostly fail alike. The log has them all."""
    errors: dict[str, KubewrightError] = {}
    for complaint in complaints:
        block = config.blocks.get(complaint.address or "")
        what = (
            f"Cannot set up {block.part}."
            if block
            else f"OpenTofu failed{f' on {complaint.address}' * bool(complaint.address)}."
        )
        fix = "Mend that, in the file or at the cloud, and run the command again."
        errors.setdefault(what, KubewrightError(what, cause=complaint.text, fix=fix))
    first, *others = errors.values()
    return combined(f"OpenTofu has {len(errors)} complaints.", [first, *others]) if others else first
