"""The one error that the command line reports without a traceback."""


class InputError(Exception):
    """Something that the user supplied is wrong; the message says what and where."""
