apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubewright-node: "${WEB_NODE}"}
      containers:
        - name: web
          image: busybox
          args: [sh, -c, "echo Hello from ${WEB_NODE} >/tmp/index.html; exec httpd -f -h /tmp"]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80}]
