"""What each signal of a ranked search is worth."""

_STYLES = ("words", "keywords", "formula", "name")
# For a sentence, `python -m benchmarks.search_weights` fits them to the tuning queries.
# The rest were set by judgement, and adjusted on those queries.
_WEIGHTS: dict[str, tuple[float, float, float, float]] = {
    # How much of the query is in the declaration.
    "found": (2.8, 8.3, 3.3, 8.9),
    "missing": (-1.1, -0.6, 0, 0),
    "found in name": (-1.3, 0.3, 1, 0.9),
    "found in hypotheses": (3, 3.6, 0, 0),
    "found in doc": (0.9, 1.7, 0, 0),
    "found in title": (4, 4, 0, 0),
    # How much of the declaration is in the query.
    "name explained": (1.9, 2.1, 1.7, 3.1),
    "namespace explained": (1.7, 1.5, 0.2, 1.9),
    "statement explained": (0.8, 2, 0, 0),
    "words unexplained": (-1.2, -0.9, -1.2, -1.1),
    "statement unexplained": (-0.3, -0.1, 0, 0),
    # How alike they are in form.
    "in order": (0.6, 0.6, 0.7, 1.7),
    "same sides": (3.5, 1.8, 0, 0),
    "claim on top": (1.4, 0.7, 0, 0),
    "as often": (1.1, 0.6, 0, 0),
    "repeated": (2.4, 1.2, 0, 0),
    "iff in both": (1.3, 0.7, 0, 0),
    "iff unasked": (-0.8, -0.4, 0, 0),
    "shapes": (0, 0, 4.5, 0),
    "conclusion": (0, 0, 4.7, 0),
    "whole statement": (0, 0, 7.7, 0),
    "same statement": (0, 0, 5, 0),
    "spelling": (0, 0, 0, 2.8),
    "one slip": (0, 0, 0, 6),
    "same name": (0, 0, 0, 10),
    # How likely the declaration is to be wanted at all.
    "popularity": (0.9, 1, 0.8, 0.8),
    "is used": (0.8, 0.4, 0, 0),
    "namespace popularity": (0.5, 0.5, 0.5, 0.1),
    "is variant": (-1.2, -0.6, 0, 0),
    "is_core": (-0.8, -0.4, 0, 0),
    "is_theorem": (2.7, 2.7, 1, 0.6),
    "is_internal": (-2, -2, -2, -2),
    "is_instance": (-1.5, -1.5, -1, -1),
    "is_deprecated": (-1, -1, -1, 0),
    "imported": (0.5, 0.5, 0.5, 0.5),
}
WEIGHTS = {style: {name: row[column] for name, row in _WEIGHTS.items()} for column, style in enumerate(_STYLES)}
