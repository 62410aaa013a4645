"""Keeps the defects that people have named, or have said to ignore, for the article in use."""

from edged import control
from edged.config.articles import Examples
from edged.config.schema.article import MOST_EXAMPLES, Article, Example
from edged.daemon.judge.inspection import Inspection
from edged.errors import EdgedError
from edged.events.messages import Change, Defect, Journalled
from edged.quality.names import Look, Namer, may_be_ignored
from edged.report.records import open_archive

PREVIEWED_DEFECTS = 500
_SHADES = "darker", "lighter", "redder", "bluer"


class ExampleKeeper:
    def __init__(self, inspection: Inspection) -> None:
        self.taught = Examples()
        self._inspection = inspection
        self._article: str | None = None

    def use(self, article: Article | None) -> None:
        """An article's file may bring examples from another loom."""
        self._article = article.article if article else None
        self._apply(Examples())  # In case the file cannot be read.
        taught = Examples.load(self._inspection.config.state_dir, self._article)
        if not (article and article.examples and article.version != taught.from_version):
            return self._apply(taught)
        taught.from_version, known = article.version, [_look(it) for it in taught.examples]
        for example in article.examples[: MOST_EXAMPLES - len(known)]:
            if _look(example) not in known:
                _add(taught, example.model_copy(update={"defect": None}))
        return self._save(taught)

    def obey(self, command: control.NameCommand) -> tuple[list[Journalled], str]:
        taught = self.taught.model_copy(deep=True)
        match command:
            case control.PreviewIgnore():
                return [], self._preview(command.defect).model_dump_json()
            case control.ForgetExample():
                change = _forget(taught, command.number)
            case control.NameDefect():
                name = _add(taught, self._example(command.defect, command.name)).name
                message = f"Defects like defect {command.defect} are now called {name}."
                change = Change(what="name", value=name, defect=command.defect, message=message)
            case control.IgnoreLike():
                number = _add(taught, self._example(command.defect, None)).number
                self._inspection.stops.excuse(command.defect, True)
                message = f"Defects like defect {command.defect} are now ignored."
                change = Change(
                    what="ignore",
                    value=True,
                    defect=command.defect,
                    example=number,
                    message=message,
                )
        self._save(taught)
        return [change], change.message

    def _example(self, defect_id: str, name: str | None) -> Example:
        with open_archive(self._inspection.config) as archive:
            defect = archive.defect(defect_id)
        if defect is None:
            raise EdgedError(f"There is no defect {defect_id}.")
        if name is None and defect.shade and not may_be_ignored(defect):
            raise EdgedError("A hole or a running fault is never ignored.")
        if not defect.shade:
            raise EdgedError(f"The look of defect {defect_id} was not measured. Choose another.")
        keys = defect.model_dump(include={"width_mm", "length_mm"})
        keys |= dict(zip(_SHADES, defect.shade, strict=True))
        return Example(number=1, name=name, defect=defect_id, **keys)

    def _preview(self, defect_id: str) -> control.IgnorePreview:
        namer = Namer(_named(self.taught), [(0, _look(self._example(defect_id, None)))])
        with open_archive(self._inspection.config) as archive:
            recent: list[Defect] = archive.recent_defects(PREVIEWED_DEFECTS)
        hidden = [each.id for each in recent if namer.ignored_as(each) is not None]
        return control.IgnorePreview(defects=len(recent), hidden=hidden)

    def _save(self, taught: Examples) -> None:
        taught.save(self._inspection.config.state_dir, self._article)
        self._apply(taught)

    def _apply(self, taught: Examples) -> None:
        ignored = [(it.number, _look(it)) for it in taught.examples if not it.name]
        self.taught = taught
        self._inspection.rolls.namer = Namer(_named(taught), ignored, taught.names)


def _look(example: Example) -> Look:
    return Look(example.width_mm, example.length_mm, [getattr(example, key) for key in _SHADES])


def _named(taught: Examples) -> list[tuple[str, Look]]:
    return [(each.name, _look(each)) for each in taught.examples if each.name]


def _add(taught: Examples, example: Example) -> Example:
    """It takes the place of an earlier example of the same defect."""
    taught.examples = [it for it in taught.examples if _look(it) != _look(example)]
    if len(taught.examples) >= MOST_EXAMPLES:
        raise EdgedError(f"An article has at most {MOST_EXAMPLES} examples. Remove some first.")
    if name := example.name:
        name = next((it for it in taught.names if it.casefold() == name.casefold()), name)
        taught.names += [name] * (name not in taught.names)
    taught.last_number += 1
    taught.examples.append(example.model_copy(update={"number": taught.last_number, "name": name}))
    return taught.examples[-1]


def _forget(taught: Examples, number: int) -> Change:
    example = next((each for each in taught.examples if each.number == number), None)
    if example is None:
        raise EdgedError(f"There is no example {number}.")
    taught.examples.remove(example)
    if example.name:
        return Change(what="name", example=number, message=f"Example {number} is removed.")
    message = f"Defects like example {number} count again."
    return Change(what="ignore", value=False, example=number, message=message)
