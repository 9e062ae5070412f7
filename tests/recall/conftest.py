from tests.capture.conftest import agent  # noqa: F401
