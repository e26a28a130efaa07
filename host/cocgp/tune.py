import os


def T(name, default):  # type: ignore
    return type(default)(os.environ.get("T_" + name, default))
