"""Where a host's downloads and packages come from, if not straight from the internet: a proxy, or a bundle."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kubewright.hosts.batch import Component, sh
from kubewright.hosts.session import script

# What `apply` has sent from a bundle: upstream's files at their paths on a mirror, and a repository of packages.
SENT = "/var/lib/kubewright/bundle"
PACKAGES = "packages"
SENT_PACKAGES = f"{SENT}/{PACKAGES}"


def about_sent(*command: str) -> str:
    return f"SENT={SENT}\n{script('sent.sh')}{sh(*command)}"


@dataclass(frozen=True)
class WayOut:
    proxy: Mapping[str, str] = field(default_factory=dict, repr=False)  # Its variables.
    is_bundled: bool = False

    def around(self, commands: str) -> str:
        """In a shell of their own: kubeadm would copy a proxy's variables into the control plane's pods."""
        settings = [sh("export", f"{name}={value}") for name, value in self.proxy.items()]
        if self.is_bundled:
            settings += [script("bundled_packages.sh"), sh("take_packages_from", SENT_PACKAGES)]
        if not settings:
            return commands
        # In a function, because a failure quotes the subshell's text, and the proxy may have a password.
        return "\n".join(["with_way_out() {", *settings, commands, "}", "(with_way_out)"])

    def of(self, components: list[Component]) -> list[Component]:
        return [replace(component, activate=self.around(component.activate)) for component in components]


def environment_file(variables: Mapping[str, str]) -> str:
    """In double quotes systemd expands nothing, and reads a backslash before these four as an escape."""
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", text) for name, text in variables.items()}
    return "".join(f'{name}="{text}"\n' for name, text in sorted(escaped.items()))
