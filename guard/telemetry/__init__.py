"""Metrics, traces and logs. None of them holds a user's words or a key."""
