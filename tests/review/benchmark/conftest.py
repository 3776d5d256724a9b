from tests.review.benchmark.fakes import decode_log, make_release  # noqa: F401
