"""Arrays of PyTorch and CuPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import walks
from library import EMULATED_LIBRARY
from package import python, wk

X = np.round(walks(0, 50, 3, 40) * 8).astype("f4")
LAYOUTS = [
    lambda x: x,
    lambda x: x[3::2, 1:, 5:30:3],
    lambda x: x.swapaxes(0, 2),
    lambda x: x[:, 0],
    lambda x: [x[i, :, : 20 + i] for i in range(9)],
]


@pytest.fixture(params=["torch on the host", "torch", "cupy"])
def convert(request, backend):
    """Takes an array and the name of a type."""
    name, _, place = request.param.partition(" on ")
    if backend != "cuda" and not place:
        pytest.skip("needs a GPU, so 'make test-gpu' runs it")
    package = pytest.importorskip(name, reason=f"{name} is too large to be a requirement")
    if name == "cupy":
        return lambda array, kind: package.asarray(array, kind)
    device = "cpu" if place else "cuda"
    return lambda array, kind: package.tensor(array).to(device, getattr(package, kind))


def test_any_type_and_layout_gives_numpys_distances(backend, convert):
    for kind in ("float32", "float64", "float16", "int16"):
        array = convert(X, kind)
        for layout in LAYOUTS:
            for options in ({"backend": backend}, {"backend": "cpu", "znorm": True}):
                expected = wk.pairwise_distances(layout(X), **options)
                assert_array_equal(wk.pairwise_distances(layout(array), **options), expected)
        assert wk.distance(array[0], X[1], backend=backend) == wk.distance(X[0], X[1])


def test_estimators_and_subjects_take_them(backend, convert):
    array, labels = convert(X, "float32"), np.arange(50) % 4
    ours = wk.KNeighborsClassifier(3, backend=backend, znorm=True)
    expected = ours.fit(X[:40], labels[:40]).predict_proba(X[40:])
    ours.fit(array[:40], convert(labels[:40], "int64"))
    for fitted in (ours, pickle.loads(pickle.dumps(ours))):
        assert_array_equal(fitted.predict_proba(array[40:]), expected)
    subject = wk.Subject(array, backend=backend, method="window")
    found = subject.search(array[7:8, :, 11:31])
    assert [found[name][0] for name in ("subject", "start", "distance")] == [7, 11, 0]


def test_a_missing_sample_is_refused(backend, convert):
    holed = X.copy()
    holed[17, 1, 5] = np.nan
    with pytest.raises(ValueError, match="series 17"):
        wk.knn(convert(holed, "float32"), backend=backend)


def test_a_tensor_with_a_gradient_or_of_bfloat16_is_taken(backend):
    torch = pytest.importorskip("torch", reason="torch is too large to be a requirement")
    tensor = torch.tensor(X % 64, device=backend, requires_grad=True)
    expected = wk.pairwise_distances(X % 64, backend=backend)
    for one in (tensor, tensor.bfloat16()):
        assert_array_equal(wk.pairwise_distances(one, backend=backend), expected)
    ones = torch.ones(1, device=backend).expand(2, 3, 40)
    assert_array_equal(wk.pairwise_distances(ones, X), wk.pairwise_distances(X[:2] * 0 + 1, X))


@pytest.mark.usefixtures("with_gpu")
def test_work_on_another_stream_is_waited_for():
    torch = pytest.importorskip("torch", reason="torch is too large to be a requirement")
    source, late = torch.tensor(X, device="cuda"), torch.zeros(X.shape, device="cuda")
    expected = wk.pairwise_distances(X, backend="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)  # cycles
        late.copy_(source)
        assert_array_equal(wk.pairwise_distances(late, backend="cuda"), expected)


# The emulator's device memory is the host's, so NumPy's interface can stand in for CUDA's.
ON_THE_EMULATOR = """
import os, sys
os.environ["WARPKIN_LIBRARY"] = sys.argv[1]
import numpy as np, pytest, warpkin as wk
from harness import walks
class OnDevice:
    def __init__(self, array, **more):
        self.array, self.ndim = array, array.ndim
        self.__cuda_array_interface__ = array.__array_interface__ | more
X = walks(0, 6, 2, 20)
for one in (X, X.astype("f4"), X[::-2, :, 3::2], X[:, 0].astype("i2")):
    expected = wk.pairwise_distances(one, backend="cpu")
    for form in (OnDevice(one), [*map(OnDevice, one)]):
        assert np.array_equal(wk.pairwise_distances(form, backend="cuda"), expected)
    assert wk.distance(OnDevice(one[0]), one[1]) == expected[0, 1]
with pytest.raises(TypeError, match="stream"):
    wk.knn(OnDevice(X, stream=5))
"""


@pytest.mark.usefixtures("without_gpu")
def test_cudas_array_interface_is_read_rightly():
    python("-c", ON_THE_EMULATOR, EMULATED_LIBRARY)
