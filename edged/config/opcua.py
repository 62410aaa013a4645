from edged.config.section import Section


class OpcUa(Section):
    pass
