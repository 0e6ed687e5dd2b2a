"""What only the app can check of the settings."""

import pytest

from coprover.agent.settings.layers import load_settings
from coprover.lean.errors import BadInput
from coprover.tui.main import check_preferences
from tests.projects import write


@pytest.mark.parametrize(("line", "nearest"), [('theme = "lihgt"', "light"), ('keymap = "vimm"', "vim")])
def test_a_mistake_names_its_file_and_the_nearest_choice(tmp_path, line, nearest):
    write(tmp_path, {"lakefile.toml": "", "coprover.toml": line})
    with pytest.raises(BadInput, match=f"coprover.toml: .*Did you mean `{nearest}`"):
        check_preferences(load_settings(tmp_path), tmp_path)
