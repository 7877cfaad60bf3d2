section own_node
[ ! -e $KUBE_LOGIN ] || kube --request-timeout 20s get node "$(cut -d' ' -f3 $STATE/owner)" -o 'jsonpath={@}' 2>/dev/null
