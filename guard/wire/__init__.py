"""One module per chat API, behind the interface in `api`."""
