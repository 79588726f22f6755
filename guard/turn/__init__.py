"""From a decoded request to a decision."""
