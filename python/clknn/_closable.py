"""What an index and a collection share: they live on a device, until they are closed."""

from typing import Any, Generic, Self, TypeVar

from clknn._devices import DeviceChoice, selector_for

Native = TypeVar("Native")


class Closable(Generic[Native]):
    _held: Native | None

    def _choose(self, device: DeviceChoice, memory_limit: int | None) -> None:
        self._device, self._memory_limit = selector_for(device), memory_limit
        # A pickle of one that had no `device` takes the default of the process that loads it.
        self._given_device = None if device is None else self._device

    def _attributes(self) -> dict[str, Any]:
        """What a pickle keeps for the sake of subclasses, and of callers who add their own."""
        return {name: value for name, value in vars(self).items() if name != "_held"}

    @property
    def _native(self) -> Native:
        held = self._held
        if held is None:
            raise ValueError(f"the {type(self).__name__} is closed")
        return held

    @property
    def device(self) -> str:
        """The selector of its device, such as `"auto"` or `"host"`.

        Each result's report names the device that answered.
        """
        return self._device

    def close(self) -> None:
        """Frees its memory, as soon as the calls under way have ended. Later calls are errors."""
        self._held = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
