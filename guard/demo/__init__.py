"""A chat page that shows the same conversation with and without the guard."""
