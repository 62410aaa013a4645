import pytest


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses.
def pytest_collection_modifyitems(items):
    """Makes all but a few cases of each `sampled` test long. The few are spread evenly."""
    tests = {}
    for item in items:
        if marker := item.get_closest_marker("sampled"):
            tests.setdefault((item.function, *marker.args), []).append(item)
    for (_, count), cases in tests.items():
        kept = {len(cases) * number // count for number in range(count)}
        for number, case in enumerate(cases):
            if number not in kept:
                case.add_marker("long")
