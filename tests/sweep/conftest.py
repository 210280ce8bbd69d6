import pytest


@pytest.fixture
def reports(monkeypatch):
    """The folders that were reported on. Drawing a report takes seconds, so it is left out."""
    folders = []
    monkeypatch.setattr("rlexp.analysis.report.report", folders.extend)
    return folders
