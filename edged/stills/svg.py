"""Writes SVG pictures from templates, in which names stay text."""

from pathlib import Path

import jinja2

from edged.files import write_atomically

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edged.stills"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_svg(path: Path, template: str, **values: object) -> None:
    write_atomically(path, _TEMPLATES.get_template(template).render(values).encode())
