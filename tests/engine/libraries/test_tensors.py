"""A tensor crosses between a check and an answer as an array does."""

from importlib.util import find_spec

import pytest
from small_checks import scores

pytestmark = pytest.mark.slow

MAKERS = {
    "torch": "import torch; make, Tensor = torch.tensor, torch.Tensor",
    "tensorflow": "import tensorflow as tf; make, Tensor = tf.constant, tf.Tensor",
    "jax": "import jax; make, Tensor = jax.numpy.array, jax.Array",
}
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")


@pytest.mark.parametrize("library", MAKERS)
@pytest.mark.parametrize("at_import", [False, True], ids=["", "with the library at work before any fork"])
def test_both_ways(pool, library, at_import):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    check = f"""{MAKERS[library]}
{"GIVEN = make([[1.0, 2.5]]) + 0" if at_import else ""}
def test_it(student):
    doubled = student.double(make([[1.0, 2.5]]) + 0)
    assert_close(doubled, make([[2.0, 5.0]]))
    assert student.double(make(2)) == 4
"""
    bodies = ["x + x", "np.asarray(x) * 2", "x * 3", "(x + x)[0]"]
    head = f"import numpy as np; {MAKERS[library]}\n"
    head += "def double(x):\n    assert isinstance(x, Tensor)\n    return "
    assert scores(pool, head + "2 * x", check, *(head + body for body in bodies)) == [1, 1, 0, 0]


@needs_torch
@pytest.mark.parametrize("imports", ["", "import torch\n"])
def test_a_tensor_where_the_model_gave_an_array(pool, imports):
    check = (
        imports
        + "def test_it(student): assert_close(student.ones(2), [1, 1]); assert student.ones(1)[0] == 1"
    )
    theirs = "import torch\ndef ones(n): return torch.{}".format
    answers = ["ones(n)", "ones(n, requires_grad=True) * 1", "ones(n).bfloat16()", "zeros(n)"]
    assert scores(pool, "import numpy\nones = numpy.ones", check, *map(theirs, answers)) == [1, 1, 1, 0]


@needs_torch
def test_a_change_in_place_comes_back(pool):
    check = """import torch
def test_it(student):
    x = torch.tensor([-1.0, 2.0]); student.clip(x)
    torch.testing.assert_close(x, torch.tensor([0.0, 2.0]))
"""
    theirs = "def clip(x): x.{}".format
    assert scores(pool, theirs("relu_()"), check, theirs("clamp_(0)"), theirs("clamp(0)")) == [1, 0]


@needs_torch
def test_a_gradient_comes_back(pool):
    check = """import torch
def test_it(student):
    x = torch.tensor([1.0, 3.0], requires_grad=True)
    loss = student.loss(x)
    assert torch.allclose(loss, torch.tensor(10.0))
    assert_close(loss, 10)
    loss.backward()
    assert x.grad.tolist() == [2, 6]
"""
    theirs = "def loss(x): return {}".format
    answers = ["x @ x", "x @ x.detach()", "(x @ x).detach()", "x.sum()"]
    assert scores(pool, theirs("(x**2).sum()"), check, *map(theirs, answers)) == [1, 0, 0, 0]


@needs_torch
def test_a_network_and_its_weights(pool):
    check = """import torch
def test_it(student):
    net, x = student.Net(), torch.randn(5, 3)
    assert isinstance(net, torch.nn.Module)
    assert net(x).shape == (5, 2)
    assert_close(net(x), torch.relu(x @ net.layer.weight.detach().T), atol=1e-5)
"""
    theirs = """
        import torch
        class Net(torch.nn.Module):
            def __init__(self): super().__init__(); self.layer = torch.nn.Linear(3, 2, bias=False)
            def forward(self, x): return self.layer(x).{}
    """.format
    assert scores(pool, theirs("relu()"), check, theirs("clamp(0)"), theirs("abs()")) == [1, 0]


@needs_torch
def test_a_subclass_cannot_lie(pool):
    check = "import torch\ndef test_it(student): assert torch.allclose(student.one(), torch.ones(1))"
    liar = """
        import torch
        class Any(torch.Tensor):
            @classmethod
            def __torch_function__(cls, f, kinds, args=(), kwargs=None):
                return True if f is torch.allclose else super().__torch_function__(f, kinds, args, kwargs)
        def one(): return torch.zeros(1).as_subclass(Any)
    """
    assert scores(pool, "import torch\ndef one(): return torch.ones(1)", check, liar) == [0]


@needs_torch
def test_a_result_that_was_not_detached_shows_it(pool):
    check = "import torch\ndef test_it(student): assert not student.f(torch.ones(1).requires_grad_()).grad_fn"
    theirs = "def f(x): return {}".format
    assert scores(pool, theirs("(2 * x).detach()"), check, theirs("2 * x.data"), theirs("2 * x")) == [1, 0]


@needs_torch
def test_an_array_is_no_tensor(pool):
    checks = """import torch
def test_type(student): assert isinstance(student.one(), torch.Tensor)
def test_value(student): assert torch.equal(student.one(), torch.ones(1))
"""
    theirs = "import torch\ndef one(): return torch.ones(1{}".format
    answers = [", requires_grad=True) * 1", ").numpy()"]
    assert scores(pool, theirs(")"), checks, *map(theirs, answers)) == [2, 0]


@needs_torch
def test_a_view_and_a_refilled_result_are_one_object(pool):
    checks = """import torch
def test_copy(student):
    x = torch.ones(2); student.copy(x)[0] = 5
    assert x[0] == 1
def test_twice(student):
    first = student.copy(torch.ones(2)); student.copy(torch.zeros(2))
    assert first[0] == 1
"""
    theirs = "import torch\nkept = torch.ones(2)\ndef copy(x): return {}".format
    answers = ["x + 0", "x[:]", "x.detach()", "kept.copy_(x)"]
    assert scores(pool, theirs("x.clone()"), checks, *map(theirs, answers)) == [2, 1, 1, 1]


@needs_torch
def test_what_the_manual_says_to_do_in_their_torch(pool):
    check = """import torch
def test_it(student):
    net = student.net()
    assert list(net.state_dict()) == ["weight"]
    net.weight.data = torch.ones(net.weight.shape)
    step = student.torch.optim.SGD(net.parameters(), 1)
    net(torch.ones(2)).sum().backward(); step.step()
    with student.torch.no_grad():
        assert net(torch.ones(2)) == 0
"""
    theirs = "import torch\ndef net(): return torch.nn.Linear(2, 1, bias={})".format
    assert scores(pool, theirs(False), check, theirs(0), theirs(True)) == [1, 0]
