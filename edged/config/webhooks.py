from edged.config.section import Section


class Webhook(Section):
    pass
