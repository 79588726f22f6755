"""Reads what a chatbot wrote: which words the person sees, and which lines they recommend."""
