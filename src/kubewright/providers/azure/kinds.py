"""The types of resource around plain machines, and what they are called."""

from kubewright.digests import digest
from kubewright.providers.tofu_machines.cloud import Kind
from kubewright.spec import azure_checks
from kubewright.spec.cloud_keys import Provider

GROUP, VNET, SUBNET = "azurerm_resource_group", "azurerm_virtual_network", "azurerm_subnet"
MEMBERS, FIREWALL = "azurerm_application_security_group", "azurerm_network_security_group"
ADDRESS, INTERFACE = "azurerm_public_ip", "azurerm_network_interface"
MEMBERSHIP = "azurerm_network_interface_application_security_group_association"
FIREWALL_LINK = "azurerm_network_interface_security_group_association"
DISK, MACHINE, ATTACHMENT = "azurerm_managed_disk", azure_checks.MACHINE, "azurerm_virtual_machine_data_disk_attachment"

KINDS = {
    GROUP: Kind("the resource group"),
    VNET: Kind("the network", is_last=True),
    SUBNET: Kind("the network", is_last=True),
    MEMBERS: Kind("the security groups"),
    FIREWALL: Kind("the security groups"),
    ADDRESS: Kind("the public address"),
    INTERFACE: Kind("the network interface"),
    MEMBERSHIP: Kind("the link to the other machines", ends_with_machine=True),
    FIREWALL_LINK: Kind("the link to the security group", ends_with_machine=True),
    DISK: Kind("the boot disks that have lost their machines"),  # Volumes have their own names.
    MACHINE: Kind("the machine"),
    ATTACHMENT: Kind("the attachment of a volume", ends_with_machine=True),
}
GROUP_API, NETWORK_API, MACHINE_API, DISK_API = "2023-07-01", "2024-05-01", "2024-03-01", "2023-04-02"
# Of those that take tags: where they are in a resource group, and the version of that API.
COLLECTIONS = {
    VNET: ("Microsoft.Network/virtualNetworks", NETWORK_API),
    MEMBERS: ("Microsoft.Network/applicationSecurityGroups", NETWORK_API),
    FIREWALL: ("Microsoft.Network/networkSecurityGroups", NETWORK_API),
    ADDRESS: ("Microsoft.Network/publicIPAddresses", NETWORK_API),
    INTERFACE: ("Microsoft.Network/networkInterfaces", NETWORK_API),
    DISK: ("Microsoft.Compute/disks", DISK_API),
    MACHINE: ("Microsoft.Compute/virtualMachines", MACHINE_API),
}
MAIN, SUBNET_NAME = "main", "nodes"
_LONGEST_NAME = 64


def label(*parts: str) -> str:
    """A resource's name to OpenTofu, which cannot begin with a digit."""
    text = "_".join(parts)
    return text if text[0].isalpha() else f"_{text}"


def fitting(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 7]}-{digest(name)[:6]}"


def group_name(settings: Provider, cluster: str, scope: str) -> str:
    return settings.resource_group or fitting(f"{cluster}-{scope}" if scope else cluster)
