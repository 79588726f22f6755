# Assess and count what `default` would do, and change nothing.
version: 1
enforce: false
