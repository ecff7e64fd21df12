"""How a body's exceptions reach the engine."""


class BodyFault(Exception):
    """Ends the run under either strategy. Its `__cause__`, if any, is the user's exception."""


def describe(error: BaseException) -> str:
    text = str(error)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
