"""A device that passes for a GPU and fails as one does, for machines that have none."""

from treadle import DeviceError
from treadle.device import opening
from treadle.device.cpu.device import HostDevice, HostQueue


class Fault(DeviceError):
    _is_fault = True


class FailingFence:
    def __init__(self, device, fence):
        self._device, self._fence = device, fence

    def query(self):
        self._device.check("wait")
        return self._fence.query()

    def synchronize(self):
        self._fence.synchronize()
        self._device.check("wait")


class FailingQueue(HostQueue):
    def __init__(self, device, name):
        super().__init__(device.pool, name)
        self._device = device

    def start(self):
        self._device.check("launch")
        super().start()

    def fence(self):
        return FailingFence(self._device, super().fence())

    def finish(self):
        super().finish()
        self._device.check("finish")

    def copy(self, pieces, count):
        self._device.check("copy")
        return super().copy(pieces, count)

    def close(self):
        super().finish()


class FailingDevice(HostDevice):
    """`refuse` is an operation that fails harmlessly. From the operation `fault_at` on, they all fail."""

    can_be_lost = True

    def __init__(self, workers):
        super().__init__(workers)
        self.name, self.refuse, self.fault_at, self.faulted, self.closed = "cuda:0", None, None, False, False

    def check(self, operation):
        self.faulted |= operation == self.fault_at
        if self.faulted:
            raise Fault("the kernel trapped")
        if operation == self.refuse:
            raise DeviceError(f"{operation} was refused")

    def allocate(self, nbytes):
        self.check("allocate")
        return super().allocate(nbytes)

    def write(self, *arguments):
        self.check("write")
        super().write(*arguments)

    def read(self, *arguments, **options):
        self.check("read")
        return super().read(*arguments, **options)

    def copy(self, *arguments):
        self.check("write")
        super().copy(*arguments)

    def create_queue(self, name):
        return FailingQueue(self, name)

    def close(self):
        self.closed = True
        super().close()


def stand_in_for_the_gpu(monkeypatch):
    """Returns the list of the devices that get opened."""
    opened, open_device = [], opening.open_device

    def open_failing(name, workers):
        if name == "cpu":
            return open_device(name, workers)
        opened.append(FailingDevice(workers))
        return opened[-1]

    monkeypatch.setattr(opening, "open_device", open_failing)
    return opened
