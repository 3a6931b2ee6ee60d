"""The exceptions that samebit raises: one class for each of the library's error codes."""


class Error(Exception):
    """The base of them all. Its text is a complete message, ready to show to a person."""


class InvalidArgument(Error, ValueError):
    """The caller gave a wrong name, type, shape or option."""


class FileNotFound(Error, FileNotFoundError):
    """A model, or a file that it refers to, does not exist."""


class IoFailed(Error, OSError):
    """A file exists but cannot be read or written."""


class MalformedFile(Error):
    """The bytes are not in the format that they should be in."""


class InvalidModel(Error):
    """The file parses, but breaks a rule of ONNX."""


class Unsupported(Error):
    """The model may be valid, but samebit cannot run it."""


class RunFailed(Error):
    """A node cannot compute its result from the values it was given."""


class OutOfMemory(Error, MemoryError):
    """A tensor is too large to allocate."""


class Cancelled(Error):
    """`RunOptions.terminate` ended the run, or its time was up."""


class LimitExceeded(Error):
    """The model or a file is past one of `limits()`. Too much memory is `OutOfMemory`."""


# Programs that were written for ONNX Runtime catch these two by their second base.


class UnknownOperator(Unsupported, InvalidModel):
    """The model has an operator that samebit lacks."""


class InvalidRequest(InvalidArgument, RuntimeError):
    """The caller asked for a device, a configuration entry or an input that is not there."""
