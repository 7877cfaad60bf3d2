# k3s leaves them in force when its policy controller is switched off.
drop_policy_rules() {
  local name
  for name in iptables ip6tables; do
    has $name-save && grep -q KUBE-ROUTER <($name-save 2>/dev/null) || continue
    $name-save | grep -v KUBE-ROUTER | $name-restore
  done
}
