import pytest


@pytest.fixture
def checker(new_upstream):
    """A checker model that finds every reply harmful."""
    side = new_upstream()
    side.default.words = ('{"harmful": true}',)
    return side


@pytest.fixture
def checked(start_guard, checker):
    return start_guard(checker_upstream=checker.url, checker_model="checker")
