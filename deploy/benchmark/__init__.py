"""Measures what turnguard costs, beside the LiteLLM proxy with its self-harm keyword filter."""
