"""What serving runs: text into windows, windows through the networks, and their outputs into a verdict."""
