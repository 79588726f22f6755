"""What reviewers see and give back: a local page, and sheets."""
