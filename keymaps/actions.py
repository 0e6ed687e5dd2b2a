"""Everything that a key can do. Keymaps, the footer, the help and the command palette all read this list."""

from dataclasses import dataclass
from enum import Flag, auto


class Mode(Flag):
    """What has the keyboard. Two actions can share a key if they share no mode."""

    WATCH = auto()
    MENU = auto()
    EDIT = auto()
    """The working file."""
    BOX = auto()
    """A box of several lines, such as a hint."""
    FIELD = auto()
    """A box of one line."""


TYPING = Mode.EDIT | Mode.BOX | Mode.FIELD
READING = Mode.WATCH | Mode.MENU
ANYWHERE = TYPING | READING
_RUN = Mode.WATCH | Mode.EDIT


@dataclass(frozen=True)
class Action:
    name: str
    modes: Mode
    label: str
    """A word or two for the footer."""
    description: str


GROUPS: dict[str, list[Action]] = {
    "Steer": [
        Action("pause", _RUN, "Pause", "Pause once what is under way is finished"),
        Action("continue", _RUN, "Continue", "Continue, or resume a run that has ended"),
        Action("step", _RUN, "Step", "Take one turn, then pause"),
        Action("interrupt", _RUN, "Interrupt", "Drop the reply or check that is under way, and pause"),
        Action("hint", _RUN, "Hint", "Give the model a hint"),
        Action("hints", Mode.WATCH, "Hints", "Reword or withdraw a hint"),
        Action("submit", Mode.WATCH, "Submit", "Force a submission of the working file"),
        Action("edit_reflection", Mode.WATCH, "Edit reflection", "Edit the reflection before it is used"),
        Action("budget", Mode.WATCH, "Budget", "Change the budget"),
        Action("settings", Mode.WATCH, "Settings", "Change the model, effort, turns or limits"),
        Action("assume_open", Mode.WATCH, "Assume", "Allow open theorems, once the model leans on one"),
        Action("fork", Mode.WATCH, "Rewind", "Rewind to the selected turn, or fork from it"),
        Action("verdict", Mode.WATCH, "Verdict", "Show the validator's last verdict"),
        Action("apply", READING, "Apply", "Apply the accepted proof to your file"),
        Action("polish", READING, "Polish", "Shorten and tidy the accepted proof, in a new run"),
        Action("stop", Mode.WATCH, "Stop", "Stop the run; it can be resumed"),
    ],
    "Edit": [
        Action("edit", Mode.WATCH, "Edit", "Edit the working file in place"),
        Action("save", TYPING, "Save", "Save the edit, or send what is in the box"),
        Action("outside_editor", Mode.WATCH, "$EDITOR", "Edit the working file in $EDITOR"),
        Action("hand_back", Mode.WATCH, "Hand back", "Take the file back from an outside editor"),
        Action("hover", _RUN, "Hover", "Show the type and documentation of what is at the cursor"),
        Action("definition", _RUN, "Definition", "Go to the definition of what is at the cursor"),
        Action("go_back", _RUN, "Jump back", "Go back to where the cursor was before a jump"),
        Action("complete", Mode.EDIT, "Complete", "List the names that complete the word at the cursor"),
        Action("find_lemma", _RUN, "Lemmas", "Search for a lemma"),
        Action("try_this", _RUN, "Try this", "Accept Lean's “Try this” suggestion"),
        Action("restate", Mode.WATCH, "Restate", "Start a run with the statements as you have changed them"),
    ],
    "In a hint": [
        Action("send_now", Mode.BOX, "Send now", "Send it, and interrupt the reply that is under way"),
        Action("quote_lines", Mode.BOX, "Quote lines", "Quote the selected lines of the file"),
        Action("quote_goal", Mode.BOX, "Quote goal", "Quote the goal that is on screen"),
    ],
    "Watch": [
        Action("follow", Mode.WATCH, "Follow", "Follow the agent again"),
        Action("outline", _RUN, "Outline", "List the declarations and jump to one"),
        Action("next", READING | Mode.EDIT, "Next", "Go to the next error or sorry; in the inspector, turn"),
        Action("previous", READING | Mode.EDIT, "Previous", "Go to the previous error, sorry or turn"),
        Action("search", Mode.WATCH, "Search", "Search the file if it has the focus, else the tool calls"),
        Action("search_next", Mode.WATCH, "Next match", "Go to the next match"),
        Action("search_previous", Mode.WATCH, "Previous match", "Go to the previous match"),
        Action("filter", Mode.WATCH, "Filter", "Show only some kinds of tool calls"),
        Action("go_to_iteration", Mode.WATCH, "Iteration", "Jump to an iteration"),
        Action("compare", Mode.WATCH, "Changes", "Show what changed from the previous reflection"),
        Action("unfold", _RUN, "Unfold", "Unfold Lean's long messages, or fold them"),
        Action("timeline", Mode.WATCH, "Timeline", "Plot proved lemmas, open goals and cost"),
        Action("yank", READING, "Copy", "Copy the selection, row, goal or page"),
    ],
    "Debug": [
        Action("inspect", Mode.WATCH, "Inspect", "Inspect the selected turn's request, reply and cost"),
        Action("console", Mode.WATCH, "Console", "Call a tool by hand, on a copy"),
        Action("breakpoints", Mode.WATCH, "Breakpoints", "Pause on an error, a rejection, a cost or a tool"),
        Action("review_call", Mode.WATCH, "Review call", "At a breakpoint, let the call run or refuse it"),
        Action("look_back", Mode.WATCH, "Replay", "Show the file and goals as they were at the selected row"),
    ],
    "Get around": [
        Action("help", ANYWHERE, "Help", "List the keys and explain the marks"),
        Action("palette", _RUN, "Commands", "Find any command by name"),
        Action("accept", READING | Mode.FIELD, "Open", "Open or choose what is selected"),
        Action("cancel", ANYWHERE, "Back", "Close, cancel or go back"),
        Action("next_pane", ANYWHERE & ~Mode.EDIT, "Next pane", "Focus the next pane"),
        Action("previous_pane", ANYWHERE & ~Mode.EDIT, "Previous pane", "Focus the previous pane"),
        Action("show_file", Mode.WATCH, "File", "Focus the working file"),
        Action("show_goals", Mode.WATCH, "Goals", "Focus the goals"),
        Action("show_calls", Mode.WATCH, "Tool calls", "Focus the tool calls"),
        Action("show_reflection", Mode.WATCH, "Reflection", "Focus the reflection and hints"),
        Action("zoom", _RUN, "Zoom", "Fill the screen with this pane, or go back"),
        Action("wider", Mode.WATCH, "Wider", "Make this pane wider"),
        Action("narrower", Mode.WATCH, "Narrower", "Make this pane narrower"),
        Action("taller", Mode.WATCH, "Taller", "Make this pane taller"),
        Action("shorter", Mode.WATCH, "Shorter", "Make this pane shorter"),
        Action("cast_types", _RUN, "Cast types", "Show or hide the type that each ↑ casts to"),
        Action("wrap", _RUN, "Wrap", "Wrap the file's long lines, or stop wrapping them"),
        Action("quit", ANYWHERE, "Quit", "Leave: detach from the run or stop it"),
    ],
    "Move": [
        Action("cursor_up", ANYWHERE, "Up", "Up; in a hint, to earlier hints"),
        Action("cursor_down", ANYWHERE, "Down", "Down"),
        Action("cursor_left", ANYWHERE, "Earlier", "Left; among reflections, to an earlier one"),
        Action("cursor_right", ANYWHERE, "Later", "Right; among reflections, to a later one"),
        Action("cursor_page_up", ANYWHERE, "Page up", "A page up"),
        Action("cursor_page_down", ANYWHERE, "Page down", "A page down"),
        Action("cursor_word_left", TYPING | Mode.WATCH, "Word left", "A word left"),
        Action("cursor_word_right", TYPING | Mode.WATCH, "Word right", "A word right"),
        Action("cursor_line_start", ANYWHERE, "Start", "To the start of the line or list"),
        Action("cursor_line_end", ANYWHERE, "End", "To the end of the line or list"),
        Action("to_top", ANYWHERE, "Top", "To the top"),
        Action("to_bottom", ANYWHERE, "Bottom", "To the bottom"),
        Action("select_up", TYPING | Mode.WATCH, "Select up", "Select upwards"),
        Action("select_down", TYPING | Mode.WATCH, "Select down", "Select downwards"),
        Action("select_left", TYPING | Mode.WATCH, "Select left", "Select to the left"),
        Action("select_right", TYPING | Mode.WATCH, "Select right", "Select to the right"),
        Action("select_to_start", TYPING | Mode.WATCH, "Select to start", "Select to the start of the line"),
        Action("select_to_end", TYPING | Mode.WATCH, "Select to end", "Select to the end of the line"),
        Action("select_all", TYPING | Mode.WATCH, "Select all", "Select everything"),
    ],
    "Type": [
        Action("newline", Mode.EDIT | Mode.BOX, "New line", "Begin a line, indented like this one"),
        Action("indent", Mode.EDIT, "Indent", "Finish an abbreviation, take a completion, or indent"),
        Action("dedent", Mode.EDIT, "Dedent", "Indent less"),
        Action("delete_left", TYPING, "Delete left", "Delete to the left"),
        Action("delete_right", TYPING, "Delete right", "Delete to the right"),
        Action("delete_word_left", TYPING, "Delete word", "Delete the word to the left"),
        Action("delete_to_start_of_line", TYPING, "Delete to start", "Delete to the start of the line"),
        Action("delete_to_end_of_line", TYPING, "Delete to end", "Delete to the end of the line"),
        Action("undo", TYPING, "Undo", "Undo"),
        Action("redo", TYPING, "Redo", "Redo"),
        Action("cut", TYPING, "Cut", "Cut"),
        Action("copy", TYPING, "Copy", "Copy"),
        Action("paste", TYPING, "Paste", "Paste what was cut or copied here"),
    ],
}
CURSOR_ACTIONS = {action.name for action in (*GROUPS["Move"], *GROUPS["Type"])}
"""Nobody looks these up by name, so the palette leaves them out."""
NEWER_ACTIONS = {"assume_open", "cast_types", "complete", "definition", "go_back", "polish", "restate", "unfold"}
"""These got their keys after the first release. A keymap that uses such a key for something else keeps it."""
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
