import pytest

import source_core
from autograder.checks import assert_close

TYPED, COMPUTED = 1e-3, 1e-4  # tolerances, as the notebook states them


@pytest.fixture
def chats(rng):
    """Friends, mixing and message. No message is +1, which would hide a forgotten factor."""
    return [
        (int(rng.integers(20, 40)), rng.uniform(0.04, 0.08), rng.uniform(1.5, 2.5)),
        (int(rng.integers(300, 600)), rng.uniform(0.007, 0.012), rng.uniform(-0.7, -0.3)),
    ]


def compare_reaction(onsager_term, rng, n, beta):
    J = source_core.random_couplings(n, rng)
    m = rng.uniform(0.2, 0.9, n) * rng.choice([-1, 1], n)
    assert_close(onsager_term(J, m, beta), source_core.onsager_term(J, m, beta), atol=COMPUTED)


@pytest.mark.points(2)
def test_echo_in_any_group(student, chats):
    """The echo of praise and of complaints, in other groups [ko] 다른 단톡방에서 칭찬과 불평의 메아리"""
    for chat in chats:
        assert_close(student.echo(*chat), source_core.echo(*chat), atol=COMPUTED)


@pytest.mark.points(2)
def test_own_opinion_in_any_group(student, chats, rng):
    """The friends' own opinion, in other groups [ko] 다른 단톡방에서 친구들의 자기 생각"""
    for chat in chats:
        total = rng.uniform(-5, 5)
        assert_close(student.own_opinion(total, *chat), source_core.own_opinion(total, *chat), atol=COMPUTED)


@pytest.mark.points(1)
def test_friends_own_opinion(student):
    """What the 100 friends really think [ko] 친구 100명의 실제 생각"""
    assert_close(student.friends_own_opinion, source_core.own_opinion(3, 100, 0.02, 1), atol=TYPED)


@pytest.mark.points(1)
def test_echo_of_1000(student):
    """The echo from 1000 friends [ko] 친구 1000명에게서 돌아온 메아리"""
    assert_close(student.echo_of_1000, source_core.echo(1000, 0.002, 1), atol=TYPED)


@pytest.mark.points(2)
def test_onsager_term_few_spins(student, rng):
    """The reaction term of a few spins [ko] 스핀이 적을 때의 반작용 항"""
    for n in (7, 4):
        compare_reaction(student.onsager_term, rng, n, rng.uniform(0.4, 0.7))


@pytest.mark.points(2)
def test_onsager_term_many_spins(student, rng):
    """The reaction term of many spins, at a lower temperature [ko] 스핀이 많고 온도가 낮을 때의 반작용 항"""
    compare_reaction(student.onsager_term, rng, 40, rng.uniform(1.3, 1.8))
