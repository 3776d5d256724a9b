"""The remote models that the operator has configured for the site's benchmarks."""

from django.conf import settings

from collector.speech.recognisers.endpoints import parse_endpoint


def get_endpoints() -> dict[str, str]:
    """Return the `BENCHMARK_ENDPOINTS` entries by name. Raise InputError if one is invalid."""
    return {parse_endpoint(entry).name: entry for entry in settings.BENCHMARK_ENDPOINTS}
