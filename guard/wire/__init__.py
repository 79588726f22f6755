"""One module per chat API, behind the interface in `api`. Each only decodes and encodes."""
