"""What a tier's batches so far say of its next: how large it may be, and when it may go. No I/O."""

from dataclasses import dataclass

from reins.core.generation import Failure, GenerationError

MOST_BARREN = 3  # batches in a row that give no reply
LONGEST_FULL = 24 * 3600.0  # seconds for which others' batches may fill the queue
LONGEST_PAUSE = 1800.0


@dataclass
class Flow:
    """Times are seconds on any steady clock."""

    most: int  # requests in a batch, by the provider's limit and the user's
    pause: float  # seconds after a first setback
    patience: float  # seconds for which batches may come to nothing, however many there are
    size: int = 0  # requests in the next batch, which is fewer once the queue has been full
    free_at: float = 0.0
    is_crowded: bool = False  # the queue has been full, so each batch must be taken in before the next goes
    gave_up: str | None = None  # why no more are sent
    _setbacks: int = 0
    _barren: int = 0
    _barren_at: float = float("-inf")
    _barren_since: float = 0.0
    _full_since: float | None = None

    def __post_init__(self) -> None:
        self.size = self.most

    def accepted(self) -> None:
        """It may yet be turned away, so this does not show that the queue is no longer full."""
        self.size = min(self.most, 2 * self.size)

    def fruitful(self) -> None:
        """A batch has given replies, and no longer fills the queue."""
        self._setbacks = self._barren = 0
        self.free_at, self._full_since = 0.0, None

    def failed(self, error: GenerationError, requests: int, sent: float, now: float, alone: bool) -> None:
        """A batch that was `sent` at that time gave no reply. `alone` says that no other is out."""
        is_too_large = error.failure is Failure.ITEM and error.window is not None and requests > 1
        if error.failure is Failure.THROTTLED or is_too_large:
            self.size, self.is_crowded = max(1, min(self.size, requests // 2)), True
            self._full_since = (self._full_since or now) if alone else None
            is_hopeless = now - (self._full_since or now) > LONGEST_FULL
        else:
            self._full_since = None
            if sent >= self._barren_at:  # those that were out together count as one
                self._barren_since = self._barren_since if self._barren else now
                self._barren, self._barren_at = self._barren + 1, now
            has_lasted = self._barren >= MOST_BARREN and now - self._barren_since >= self.patience
            is_hopeless = has_lasted or error.failure is Failure.FATAL
        if is_hopeless:
            self.gave_up = error.message
        pause = min(self.pause * 2 ** min(self._setbacks, 20), LONGEST_PAUSE)
        self._setbacks += 1
        self.free_at = now + max(pause, error.retry_after or 0)
