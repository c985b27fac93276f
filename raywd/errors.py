"""The errors that raywd raises on purpose. Each message is one line that names the cause."""


class RaywdError(Exception):
    """The work could not be finished. Nothing done so far is lost. The CLI exits with 1."""


class UsageError(RaywdError):
    """The call, or a file that it names, is wrong. The CLI exits with 2."""


class StorageError(RaywdError):
    """A disk or an object store failed. It says nothing about the audio, so a rerun tries again."""


class DivergedError(RaywdError):
    """Training's loss stopped being a number."""


class DamagedAudioError(RaywdError):
    """A recording's own bytes cannot be read as audio."""
