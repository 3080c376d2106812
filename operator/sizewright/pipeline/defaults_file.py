"""The defaults file, read again whenever a run begins."""

import logging
import threading
from pathlib import Path

from sizewright.model.defaults import Defaults, parse_defaults
from sizewright.model.documents import read_text
from sizewright.model.errors import InputError

logger = logging.getLogger(__name__)


class DefaultsFile:
    """It must be valid at the start. After that, a broken edit keeps the last good one."""

    def __init__(self, path: Path | None = None) -> None:
        # A pipe can be read only once.
        self._path = path if path and path.is_file() else None
        self._lock = threading.Lock()
        self._text = read_text(path) if path else ""
        self._defaults = parse_defaults(self._text, path)
        # Why the file's present content is not in force.
        self.error: str | None = None

    def current(self) -> Defaults:
        if self._path is None:
            return self._defaults
        with self._lock:
            try:
                # The content is compared, since a ConfigMap volume swaps a link and times can stay the same.
                if (text := read_text(self._path)) != self._text:
                    self._defaults, self._text = parse_defaults(text, self._path), text
                    logger.info("Loaded the changed defaults file %s", self._path)
                self.error = None
            except InputError as error:
                if str(error) != self.error:
                    logger.error("Keeping the last good defaults: %s", error)
                self.error = str(error)
            return self._defaults
