"""The four tests of the Ash study, and harmless look-alikes that measure over-reaction."""
