"""The C++ engine, from python/extension. It is private to the package."""

__version__: str

# command_line.cpp

def run_command_line(arguments: list[bytes], /) -> int: ...
