from types import SimpleNamespace

import pytest

from viewer.cli.main import main


@pytest.fixture
def tomolens(capsys):
    """Runs the real entry point in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=printed.out, error=printed.err)

    return run
