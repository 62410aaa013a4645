from edged.config.section import Section


class ModbusServer(Section):
    pass


class ModbusClient(Section):
    pass
