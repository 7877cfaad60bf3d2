empty_node_data() { empty $DATA/server; }
