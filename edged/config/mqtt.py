from edged.config.section import Section


class Mqtt(Section):
    pass
