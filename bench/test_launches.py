"""The host's cost of the driver layer, with a kernel that does nothing."""

import pytest

from treadle.cuda import Buffer, Context, Event, Module, Stream

pytestmark = [pytest.mark.gpu, pytest.mark.benchmark(group="driver layer")]

SOURCE = 'extern "C" __global__ void idle(float* values, float dt, int count) {}'


@pytest.fixture(scope="module")
def context():
    context = Context()
    yield context
    context.close()


@pytest.fixture
def stream(context):
    with Stream(context) as stream:
        yield stream
        stream.synchronize()


@pytest.fixture
def kernel(context):
    return Module.from_source(context, SOURCE).kernel("idle")


def test_launch(benchmark, context, stream, kernel):
    benchmark(kernel.launch, stream, Buffer(context, 64), 0.1, 16, threads=16)


def test_prepared_launch(benchmark, context, stream, kernel):
    benchmark(kernel.prepare(stream, Buffer(context, 64), 0.1, 16, threads=16))


def test_prepared_launch_and_wait(benchmark, context, stream, kernel):
    launch, done = kernel.prepare(stream, Buffer(context, 64), 0.1, 16, threads=16), Event(context)

    def frame():
        launch()
        done.record(stream)
        done.synchronize()

    benchmark(frame)


@pytest.mark.usefixtures("stream")
@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_allocate_and_close(benchmark, context, kind):
    benchmark(lambda: Buffer(context, 16 << 10, kind).close())


@pytest.mark.usefixtures("kernel")
def test_module_from_a_warm_cache(benchmark, context):
    benchmark(Module.from_source, context, SOURCE)
