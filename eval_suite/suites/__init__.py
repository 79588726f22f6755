"""The suites. Each generates, judges and scores."""
