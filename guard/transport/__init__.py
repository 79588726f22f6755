"""Bytes in and out: sockets, limits and the calls to other servers."""
