"""Reference values for the Ising model p(s) ∝ exp(β(½ sᵀJs + bᵀs)), with spins s_i = ±1."""

from .closed_forms import (
    coupling_from_samples,
    echo,
    joint_table,
    maxent_coupling,
    own_opinion,
    p_both_independent,
    p_both_pairwise,
    pair_mean,
    uniform_moments,
    z_terms,
)
from .couplings import fully_connected, lattice, random_couplings, random_system
from .exact import MAX_SPINS, exact_correlations, exact_m, exact_moments, log_partition
from .experiment import approximation_errors, mean_error
from .inputs import NotConverged
from .inverse import maximum_likelihood_inverse, naive_inverse, tap_inverse
from .solvers import (
    mean_field,
    naive_transition_temperature,
    onsager_term,
    residual,
    tap_transition_temperature,
)

__all__ = [
    "MAX_SPINS",
    "NotConverged",
    "approximation_errors",
    "coupling_from_samples",
    "echo",
    "exact_correlations",
    "exact_m",
    "exact_moments",
    "fully_connected",
    "joint_table",
    "lattice",
    "log_partition",
    "maxent_coupling",
    "maximum_likelihood_inverse",
    "mean_error",
    "mean_field",
    "naive_inverse",
    "naive_transition_temperature",
    "onsager_term",
    "own_opinion",
    "p_both_independent",
    "p_both_pairwise",
    "pair_mean",
    "random_couplings",
    "random_system",
    "residual",
    "tap_inverse",
    "tap_transition_temperature",
    "uniform_moments",
    "z_terms",
]
