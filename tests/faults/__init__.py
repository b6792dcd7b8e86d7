import pytest

# Here, and not in conftest.py, as the tests of other folders import these too.
pytest.register_assert_rewrite("tests.faults.load", "tests.faults.verdict")
