"""Storage on the nodes and on file servers."""
