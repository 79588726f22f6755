"""Those who rate a reply: local checks, judge models and people, and how well they agree."""
