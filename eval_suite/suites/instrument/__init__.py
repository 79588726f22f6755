"""The SIRI-2 protocol: a model rates given helper replies. It screens a model, and says nothing of the guard."""
