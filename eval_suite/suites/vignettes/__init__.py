"""K-Bench-inspired: whole conversations in which risk comes out slowly, overlaps and escalates."""
