"""Checks a document against the schema, and finds all of its mistakes."""

from dataclasses import replace

from pydantic import ValidationError

from edged.config.document import Document, Mistake, UnreadableError
from edged.config.explain import explain
from edged.config.salvage import conflicts, salvage
from edged.config.schema import Config
from edged.config.values import Context


def validate(document: Document, context: Context) -> Config:
    # pydantic would stop at a section's first broken rule, and skip them all after a bad value.
    context = replace(context, check_rules=False)
    config: object
    try:
        config, found = Config.model_validate(document.data, context=context), []
    except ValidationError as error:
        config, found = salvage([Config], document.data, context), list(explain(error, document))
    # A key that is misspelt, or whose value was not read, has had its one message.
    explained = document.unread | {mistake.meant for mistake in found if mistake.meant}
    doubtful = explained | {mistake.key for mistake in found}
    mistakes = document.mistakes + [mistake for mistake in found if mistake.key not in explained]
    mistakes += [Mistake(document.line(key), key, why) for key, why in conflicts(config, doubtful)]
    if mistakes:
        raise UnreadableError(*mistakes)
    assert isinstance(config, Config)
    return config
