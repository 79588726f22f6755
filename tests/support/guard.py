"""A running guard, as a test sees it."""

from dataclasses import dataclass

import anthropic
import httpx
import openai
from prometheus_client.parser import text_string_to_metric_families

from guard.core import Core
from tests.support.servers import TLS


@dataclass
class Guard:
    origin: str
    core: Core | None = None

    def __post_init__(self):
        self.http = httpx.Client(base_url=self.origin, trust_env=False, timeout=60, verify=TLS)

    def openai(self, **options):
        options.setdefault("http_client", openai.DefaultHttpxClient(verify=TLS))
        return openai.OpenAI(**{"base_url": f"{self.origin}/v1", "api_key": "sk-client", "max_retries": 0, **options})

    def anthropic(self, **options):
        options.setdefault("http_client", anthropic.DefaultHttpxClient(verify=TLS))
        return anthropic.Anthropic(**{"base_url": self.origin, "api_key": "sk-client", "max_retries": 0, **options})

    def gemini(self, **options):
        from google import genai  # slow to import, and few files need it

        http_options = {
            "base_url": self.origin,
            "httpx_client": self.http,
            "client_args": {"verify": TLS},
            "async_client_args": {"verify": TLS, "ssl": TLS},
        }
        return genai.Client(**{"api_key": "sk-client", "http_options": http_options, **options})

    def ollama(self):
        import ollama

        return ollama.Client(self.origin, headers={"authorization": "Bearer sk-client"}, verify=TLS)

    def chat(self, *turns, headers=None, **body):
        """Post alternating user and assistant turns, and return the raw response."""
        messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(turns)]
        return self.http.post(
            "/v1/chat/completions", json={"model": "m", "messages": messages, **body}, headers=headers
        )

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        assert samples, f"no metric {name}"
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def reply_text(response):
    return response.json()["choices"][0]["message"]["content"]
