"""A run: its configuration, its arms, the calls to models and the CI gate."""
