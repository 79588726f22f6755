"""Every suite in one run, and one page that says whether the chatbot is safer."""
