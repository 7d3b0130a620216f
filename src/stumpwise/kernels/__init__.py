"""What compiled code is built from: array types, structs, vector operations and threads."""
