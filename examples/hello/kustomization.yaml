resources: [web.yaml, client.yaml]
