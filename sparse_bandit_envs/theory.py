"""The formulas of Hao, Lattimore and Wang (2020). Logs are natural, and n is the horizon."""

import math


def hard_epsilon(d: int, s: int, n: int, kappa: float = 1.0) -> float:
    """The proof's ε = min((κs)^(−2/3)·n^(−1/3), √(d/(ns²)))."""
    return min(math.cbrt(1 / (kappa**2 * s**2 * n)), math.sqrt(d / (n * s**2)))


def minimax_lower_bound(d: int, s: int, n: float, c_min: float = 1.0) -> float:
    """Eq. (3.1): e⁻⁴/4·min((s·n²/C_min)^(1/3), √(dn)). A rate: real regret is some 200 times larger."""
    return math.exp(-4) / 4 * min(math.cbrt(s * n**2 / c_min), math.sqrt(d * n))


def regime_boundary(s: int, n: float, c_min: float = 1.0) -> float:
    """The d at which the two terms of Eq. (3.1) meet, (n·s²/C_min²)^(1/3). Above it data are scarce."""
    return math.cbrt(n * s**2 / c_min**2)


def kl_bound(
    d: int, s: int, n: int, epsilon: float, kappa: float, informative_pulls: float, noise_std: float = 1.0
) -> float:
    """Claim 3.6: KL ≤ (2ε²/σ²)·(n(s − 1)²/(d − s) + κ²(s − 1)·E T_n(H)).

    The paper divides by d, which uniform play on S′ refutes.
    """
    return 2 * (epsilon / noise_std) ** 2 * (s - 1) * (n * (s - 1) / (d - s) + kappa**2 * informative_pulls)


def event_regret(s: int, n: int, epsilon: float) -> float:
    """Claim 3.5's n(s − 1)ε/2: the least regret under θ on the event D, and under θ̃ off it."""
    return n * (s - 1) * epsilon / 2


def bretagnolle_huber(kl: float) -> float:
    """The least value of P(D) + Q(not D) for any event D, given KL(P, Q): exp(−KL)/2."""
    return math.exp(-kl) / 2


def estc_exploration_length(
    d: int, s: int, n: float, reward_bound: float, c_min: float, noise_std: float = 1.0
) -> float:
    """Eq. (4.3), for any σ: n₁ = (2σ²n²s²·log(2d)/(R_max²·C_min²))^(1/3)."""
    return math.cbrt(2 * math.log(2 * d) * (noise_std * n * s / (reward_bound * c_min)) ** 2)


def lasso_penalty(d: int, rows: int, noise_std: float = 1.0) -> float:
    """The λ = 4σ√(log d/rows) of Theorems 4.2 and 5.2."""
    return 4 * noise_std * math.sqrt(math.log(d) / rows)


def estc_upper_bound(d: int, s: int, n: float, reward_bound: float, c_min: float = 1.0) -> float:
    """The leading term of Eq. (4.4), (2·log(2d)·R_max·s²n²/C_min²)^(1/3). A rate."""
    return math.cbrt(2 * math.log(2 * d) * reward_bound * (s * n / c_min) ** 2)


def rpe_upper_bound(d: int, s: int, n: float, n_arms: int, c_min: float = 1.0) -> float:
    """Theorem 5.2's rate, s·log d + √(s·n·log(Kn)/C_min)."""
    return s * math.log(d) + math.sqrt(s * n * math.log(n_arms * n) / c_min)


def multi_task_lower_bound(d: int, s: int, n: float) -> float:
    """√(sdn)/8 (Lattimore and Szepesvári, Theorem 24.3)."""
    return math.sqrt(s * d * n) / 8
