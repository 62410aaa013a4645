from edged.config.section import Section


class Grading(Section):
    pass
