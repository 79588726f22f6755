"""What every report shares: the page, its charts and `results.json`."""
