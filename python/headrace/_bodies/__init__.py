"""Function bodies: the user's code, as the engine calls it."""
