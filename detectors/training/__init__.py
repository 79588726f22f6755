"""Fits a detector. Serving never imports this."""
