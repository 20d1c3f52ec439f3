"""How a lookup says that it did not confirm. The message is a short phrase, fit for a fact."""


class RefutedError(Exception):
    """The world says no: a page or a domain does not exist. That is the answer's fault."""


class UncheckedError(Exception):
    """There is no telling, and asking again at once would not help."""


class TransientError(UncheckedError):
    """There is no telling just now."""
