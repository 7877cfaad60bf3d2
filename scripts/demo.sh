#!/usr/bin/env bash
# Brings up 3 control planes and 2 workers in .demo, and shows that a workload on them works. Run as root.
# With NETNS set, the cluster lives in that network namespace instead of the machine's own.
set -euo pipefail
cd "$(dirname "$0")/.."
file=.demo/kubewright.yaml
inside=(${NETNS:+nsenter "--net=/run/netns/$NETNS"})

kubewright() { "${inside[@]}" .venv/bin/kubewright "$1" -f $file "${@:2}"; }
kubectl() { kubewright ssh control-1 -- kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }

[[ -e $file ]] || kubewright init 2>/dev/null
grep -q ^workloads: $file || cat >>$file <<END
workloads:
  hello:
    kustomize: ../examples/hello
    images: [{name: busybox, new_name: localhost/kubewright/busybox, new_tag: 1}]
    parameters: {WEB_NODE: demo-work-1, CLIENT_NODE: demo-work-2}
END
.venv/bin/kubewright prepare -f $file
kubewright apply --yes

echo
echo "A client on demo-work-2 asked for http://web.default.svc.cluster.local, and got:"
kubectl logs job/client </dev/null

sudo=${SUDO_UID:+sudo }${NETNS:+${inside[*]} }
cat <<END

Use the cluster:
  $sudo.venv/bin/kubewright status -f $file
  $sudo.venv/bin/kubewright ssh -f $file control-1 -- kubectl --kubeconfig /etc/kubernetes/admin.conf get pods
  .venv/bin/kubewright kubeconfig -f $file --merge    # then, with your own kubectl: kubectl --context demo get pods
Remove it:
  $sudo.venv/bin/kubewright destroy -f $file
END
