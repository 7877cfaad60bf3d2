# "whole" comes only if every request was answered. Otherwise a missing name would read as a missing object.
if [ -e /etc/rancher/@NAME@/@NAME@.yaml ]; then
  ask() { kube --request-timeout 20s get "$@" 2>/dev/null; }
  section readyz
  api_is_ready 2>&1 &&
    section objects &&
    ask -n kube-system nodes,deployments -o json &&
    section names &&
    ask clusterrolebindings -o name &&
    ask -n kube-system secrets -o name &&
    section whole
fi

# Only those that @TITLE@ renews or signs with. A certificate's file goes on with its authority's.
section certificates
for file in /var/lib/rancher/@NAME@/{server/tls/{,etcd/},agent/}*.crt; do
  case ${file##*/} in *.nochain.crt) continue ;; client*.crt | serv*.crt | peer*.crt | request-header-ca.crt) ;; *) continue ;; esac
  echo "${file#/var/lib/rancher/@NAME@/} $(sed -n '/BEGIN CERT/,/END CERT/{p;/END CERT/q}' "$file" | base64 -w0)"
done
