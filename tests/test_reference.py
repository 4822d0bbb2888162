"""The manual's reference is in step with the code. `python -m tests.test_reference` writes it anew."""

import dataclasses
import inspect
import re
from pathlib import Path

import h5lite

PAGE = Path(__file__).parents[1] / "vignettes" / "reference.md"
INTRODUCTION = """# Reference

Every public name. `help()` gives each one's arguments in full, with an example.

`file` is a path, a binary file object, an open `File` or a URL. `name` is a path in the file, or a `Reference`.
"""
HANDLES = {
    "File": "It is a `Group`, and has each verb above as a method, without `h5_` and `file` (`class_` for `h5_class`).",
    "Group": "It is a mutable mapping of its members.",
    "Dataset": "It is indexed, and assigned to, as an array or a table.",
}


def summary(thing):
    """The docstring's first paragraph, up to its first full stop."""
    paragraph = " ".join(inspect.getdoc(thing).partition("\n\n")[0].split())
    return paragraph.partition(". ")[0].removesuffix(".").replace("|", r"\|")


def signature(function):
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    text = str(inspect.Signature(parameters))
    return re.sub("<object object at .+?>", "...", text).replace(repr(h5lite.Access()), "Access()").replace("'", '"')


def spelled(name, thing):
    is_made_by_callers = inspect.isfunction(thing) or thing is h5lite.Access
    return name + signature(thing) if is_made_by_callers else name


def table(title, things, remark=None):
    rows = [f"| `{spelled(name, thing)}` | {summary(thing)} |" for name, thing in things.items()]
    return "\n".join(
        [f"## {title}\n", *([f"{remark}\n"] if remark else []), "| Name | Is or does |", "|---|---|", *rows, ""]
    )


def members(kind):
    """What h5lite itself defines on a handle, less what its base class and the verbs already show."""
    inherited = vars(h5lite.Group) | vars(h5lite.Group.__base__) if kind is h5lite.File else {}
    own = {
        name: thing
        for base in reversed(kind.__mro__)
        if base.__module__.startswith("h5lite")
        for name, thing in vars(base).items()
    }
    verbs = {name.removeprefix("h5_") for name in h5lite.__all__} | {"class_"} if kind is h5lite.File else set()
    return {
        name: thing
        for name, thing in sorted(own.items())
        if not name.startswith("_") and name not in inherited and name not in verbs and thing.__doc__
    }


def page():
    public = {name: getattr(h5lite, name) for name in h5lite.__all__}
    classes = {name: thing for name, thing in public.items() if inspect.isclass(thing)}
    errors = {name: kind for name, kind in classes.items() if issubclass(kind, Exception)}
    sections = [
        INTRODUCTION,
        table("Verbs", {name: thing for name, thing in public.items() if name not in classes}),
        table("Classes", {name: kind for name, kind in classes.items() if name not in errors}),
        *(table(name, members(public[name]), remark) for name, remark in HANDLES.items()),
        table("Errors and warnings", errors),
    ]
    return "\n".join(sections)


def test_the_page_is_what_the_code_gives():
    assert PAGE.read_text("utf-8") == page(), "run: python -m tests.test_reference"


def test_the_page_has_every_public_name_and_setting():
    text = PAGE.read_text("utf-8")
    assert [name for name in h5lite.__all__ if f"| `{name}" not in text] == []
    assert all(f"{field.name}=" in text for field in dataclasses.fields(h5lite.Access))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
