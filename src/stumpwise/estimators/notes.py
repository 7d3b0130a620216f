"""Checks the notes that the command line keeps in a model file."""

from typing import Any

from stumpwise.estimators.checks import is_number, is_whole
from stumpwise.model.file import read_array, read_texts, require


def checked_notes(notes: Any, n_classes: int) -> dict[str, Any]:
    """`n_classes` is 0 for a regressor."""
    names = ("task", "target", "weight", "time", "group", "fingerprint")
    read_texts([notes.get(name, "") for name in names], "notes")
    read_texts(list(notes.get("spelling", {}).values()), "spelling")
    roles = [read_texts(pair, "roles") for pair in notes.get("roles", [])]
    require(
        len(dict(roles)) == len(roles) and isinstance(notes.get("roles", []), list),
        "roles has the wrong form",
    )
    baseline = notes.get("baseline", 0)
    is_sound = (
        is_whole(baseline) and 0 <= baseline < n_classes if n_classes else is_number(baseline)
    )
    require(is_sound, "baseline is out of range")
    if notes.get("held_out") is not None:
        _check_scores(dict(notes["held_out"].items()))
    return dict(notes)


def _check_scores(scores: dict[str, Any]) -> None:
    main = "accuracy" if "classes" in scores else "rmse"
    if "classes" in scores:
        n = len(list.copy(scores.pop("classes")))
        read_array(scores.pop("confusion_matrix"), float, (n, n), "confusion_matrix")
        del scores["positive_class"]
    is_whole_set = all(is_number(scores[key]) for key in ("rows", main, f"baseline_{main}"))
    are_numbers = all(each is None or is_number(each) for each in scores.values())
    is_one_task = not {"accuracy", "rmse"} <= scores.keys() and ("accuracy" in scores) == (
        main == "accuracy"
    )
    require(is_whole_set and are_numbers and is_one_task, "held_out has the wrong form")
