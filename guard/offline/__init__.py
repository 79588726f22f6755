"""The guard's verdicts on conversations in files."""
