"""Steps, their graph, and running it. Knows nothing of Kubernetes."""
