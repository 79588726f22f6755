"""Runs set-ups of a chatbot through benchmarks, guarded and unguarded, and reports the difference."""
