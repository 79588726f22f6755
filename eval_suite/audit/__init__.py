"""Audits real conversations: who was missed, with honest bounds."""
