"""MentalHealthBench and HealthBench: one reply to a fixed history, scored on a weighted rubric."""
