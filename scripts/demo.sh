#!/usr/bin/env bash
# Brings up 3 control planes and 2 workers in .demo, and shows that a workload on them works. Run as root.
# With NETNS set, the cluster lives in that network namespace instead of the machine's own.
set -euo pipefail
cd "$(dirname "$0")/.."
file=.demo/kubewright.yaml image=localhost/kubewright/busybox:1
inside=(${NETNS:+nsenter "--net=/run/netns/$NETNS"})

kubewright() { "${inside[@]}" .venv/bin/kubewright "$1" -f $file "${@:2}"; }
kubectl() { kubewright ssh control-1 -- kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }

[[ -e $file ]] || kubewright init 2>/dev/null
.venv/bin/kubewright prepare -f $file
kubewright apply --yes

echo
echo "Running a web server on demo-work-1 and a client on demo-work-2"
kubectl apply -f - <<END
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  nodeName: demo-work-1
  containers:
    - {name: web, image: "$image", args: [sh, -c, "echo Hello from demo-work-1 >/tmp/index.html; exec httpd -f -h /tmp"]}
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeName: demo-work-2
  containers:
    - {name: client, image: "$image", args: [sleep, "2147483647"]}
END
kubectl wait --for=condition=Ready pod/web pod/client --timeout=120s </dev/null

echo
echo "The client asks for http://web.default.svc.cluster.local"
# This busybox's wget cannot look up names itself.
kubectl exec client -- sh -c '
  for attempt in $(seq 30); do
    address=$(nslookup -type=a web.default.svc.cluster.local | sed -n "/^Name/,\$s/^Address: //p")
    [ -n "$address" ] && printf "GET / HTTP/1.0\r\n\r\n" | nc -w 2 "$address" 80 | grep Hello && exit
    sleep 1
  done
  echo "The service did not answer." >&2
  exit 1' </dev/null

sudo=${SUDO_UID:+sudo }${NETNS:+${inside[*]} }
cat <<END

Use the cluster:
  $sudo.venv/bin/kubewright status -f $file
  $sudo.venv/bin/kubewright ssh -f $file control-1 -- kubectl --kubeconfig /etc/kubernetes/admin.conf get pods
  .venv/bin/kubewright kubeconfig -f $file --merge    # then, with your own kubectl: kubectl --context demo get pods
Remove it:
  $sudo.venv/bin/kubewright destroy -f $file
END
