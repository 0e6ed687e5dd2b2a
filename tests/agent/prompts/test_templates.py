import pytest

from coprover.agent.prompts.system import prompt_file, system_prompt
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput


def filled(folder, template):
    (folder / "prover.md").write_text(template)
    return system_prompt(Settings(prompt=str(folder)), "prover", None, ())


def test_a_copy_of_a_shipped_prompt_gives_the_same_text(tmp_path):
    template = "\ufeff" + prompt_file(Settings(), "prover").read_text().replace("\n", "\r\n")
    assert filled(tmp_path, template) == system_prompt(Settings(), "prover", None, ())


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{%= 1/0 %}", "division by zero"),
        ("{%= turns + 'a' %}", "TypeError"),
        ("\n{% if %}", "line 2"),
        ("{%= turnz %}", "'turnz' is undefined"),
        ("{%= '\\ud800' %}", "surrogates"),
        ("{% macro again() %}{%= again() %}{% endmacro %}{%= again() %}", "recursion"),
        ("{%= 9 ** (9 ** 9) %}", "takes more than"),
        ("{%= 'a' * 10 ** 12 %}", "MemoryError"),
        ("{%= 'a' * 10 ** 7 %}", "limit of 1 MB"),
        ("{% include 'prover.md' %}", "TemplateNotFound"),
        ("{%= cycler.__init__.__globals__ %}", "unsafe"),
    ],
)
@pytest.mark.long
def test_a_template_that_fails_or_reaches_out_is_bad_input(tmp_path, template, cause):
    with pytest.raises(BadInput, match=rf"prover\.md.*{cause}"):
        filled(tmp_path, template)
