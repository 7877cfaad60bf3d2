#!/bin/sh -e
# What Kubernetes needs of the kernel. Every setting here belongs to this host's network namespace.
grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter
# A host that forwards ignores router advertisements, and so loses its default route, unless told otherwise.
if grep -q '^net.ipv6' /etc/sysctl.d/99-kubewright.conf; then
  for file in /proc/sys/net/ipv6/conf/*/accept_ra; do
    case $file in */all/* | */default/* | */cni* | */veth*) continue ;; esac
    [ "$(cat "$file")" != 1 ] || echo 2 >"$file"
  done
fi
while IFS='=' read -r key value; do
  echo "$value" >"/proc/sys/$(echo "$key" | tr . /)"
done </etc/sysctl.d/99-kubewright.conf
