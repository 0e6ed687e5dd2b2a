"""What a project has written down for coding agents."""

from coprover.agent.text.excerpts import cut_end
from coprover.lean.project.project import Project

NAMES = ("AGENTS.md", "CLAUDE.md")
MAX_CHARACTERS = 8_000


def guidance(project: Project) -> str:
    """The first that its root has, as a part of the opening message. Empty if there is none."""
    root = project.root.resolve() if project.root else None
    for name in NAMES if root else ():
        assert root
        # A link in a cloned project could lead to a secret.
        file = (root / name).resolve()
        if file.is_relative_to(root) and file.suffix == ".md" and file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as opened:
                text = cut_end(opened.read(4 * MAX_CHARACTERS).strip(), MAX_CHARACTERS)
            return f"# The project's {name}\n\n{text}" if text else ""
    return ""
