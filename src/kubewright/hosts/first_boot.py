"""For a machine that sets itself up: what cloud-init starts, and what then keeps pods from reading that."""

from kubewright.hosts.batch import STATE, Component, File, sh, unit
from kubewright.hosts.session import script

UNIT = "kubewright-set-up"
_SET_UP, _START, _GUARD = (f"{STATE}/{name}.sh" for name in ("set-up", "first-boot", "metadata-guard"))


def files(body: str, *, name: str, address: str, network: str) -> list[File]:
    """In `body`, the words `name` and `address` stand for the machine's own. It is run until it succeeds."""
    start = f"{sh('set', '--', _SET_UP, name, address, network)}\n{script('first_boot.sh')}"
    # A unit of its own, because the components wait for cloud-init to end. Only with a user named is HOME set.
    service = (f"ExecStart=/bin/bash {_START}", "User=root", "Restart=on-failure", "RestartSec=5")
    return [
        File(_SET_UP, f"{script('prelude.sh')}\n{body}\n", 0o600),
        File(_START, start),
        unit(UNIT, "Makes this machine a node", *service, more=f"ConditionPathExists={_SET_UP}"),
    ]


def metadata_guard(agent: str) -> Component:
    """The unit `agent` starts the pods, and does not start without the rules."""
    before = f"[Service]\nExecStartPre=/bin/bash {_GUARD}\n"
    parts = (
        File(_GUARD, script("metadata_guard.sh")),
        File(f"/etc/systemd/system/{agent}.service.d/guard.conf", before),
    )
    return Component("metadata-guard", parts, f"systemctl daemon-reload\nbash {_GUARD}")
