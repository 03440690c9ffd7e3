import sys


def pytest_terminal_summary(terminalreporter):
    # Looked up and not imported, so that a run of the image tests alone does not load PyTorch.
    reference = sys.modules.get("reference")
    if not reference or not reference.worst_errors:
        return
    terminalreporter.section("worst errors, as a share of the tensor's largest value")
    for (quantity, backend), (error, where) in sorted(reference.worst_errors.items()):
        terminalreporter.line(f"{quantity:<22}{backend:<8}{error:<9.1e}{where}")
