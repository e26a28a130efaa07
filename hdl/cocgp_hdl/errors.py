"""What the gateware, board and simulator packages raise. Each message is one line."""


class ConfigError(ValueError):
    """A format or a size that no core can be generated for, or that the chip can't hold."""


class ToolError(Exception):
    """A simulator, synthesis tool or loader that is missing or has failed."""
