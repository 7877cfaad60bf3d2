# The workload is healthy only once this has reached the web server by its name.
apiVersion: batch/v1
kind: Job
metadata: {name: client}
spec:
  backoffLimit: 0
  template:
    spec:
      nodeSelector: {kubewright-node: "${CLIENT_NODE}"}
      restartPolicy: Never
      containers:
        - name: client
          image: busybox
          args:
            - sh
            - -c
            - |
              # The built-in busybox's wget cannot look up names itself.
              for attempt in $(seq 60); do
                address=$(nslookup -type=a web.default.svc.cluster.local | sed -n '/^Name/,$s/^Address: //p')
                [ -n "$address" ] && printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 2 "$address" 80 | grep Hello && exit
                sleep 1
              done
              echo "The service did not answer."
              exit 1
