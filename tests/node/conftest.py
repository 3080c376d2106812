import pytest

from localcluster.process import interrupt_on_termination


@pytest.fixture(scope="session", autouse=True)
def _stop_cleanly():
    interrupt_on_termination()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A fixture is not told that its test failed, so the node cannot add its console by itself."""
    report = yield
    if report.failed and (node := getattr(item, "funcargs", {}).get("node")):
        report.sections.append(("The guest's console", node.process.log[-4000:]))
    return report
