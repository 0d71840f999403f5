"""Each published agent, written slowly and plainly on NumPy, SciPy and scikit-learn.

None imports anything of ours. `policy(arms)` gives the probability of each of the (K, d) arms, and
`update(arm, reward)` records the round. Where an algorithm may choose freely, the policy is even over what
it allows.
"""

import itertools
from math import ceil, log, sqrt

import numpy as np
from scipy import optimize, special, stats
from sklearn.linear_model import Lasso, LogisticRegression


def lasso(rows, targets, alpha, intercept=False):
    return Lasso(alpha, fit_intercept=intercept, tol=1e-12, max_iter=10**6).fit(rows, targets).coef_


def even(allowed):
    return np.asarray(allowed) / np.sum(allowed)


def best(scores, tolerance=1e-7):
    return even(scores >= np.max(scores) - tolerance)


def shares(choices, count):
    return np.bincount(choices, minlength=count) / len(choices)


class Plain:
    def __init__(self, problem, **constants):
        self.d, self.n, self.sigma, self.problem = problem.d, problem.horizon, problem.noise_std, problem
        self.x, self.y, self.theta = np.zeros((0, self.d)), np.zeros(0), np.zeros(self.d)
        self.rng = np.random.default_rng(1)
        vars(self).update(constants)
        self.start()

    @property
    def t(self):
        return len(self.y)

    def start(self):
        pass

    def policy(self, arms):
        return best(arms @ self.theta)

    def learn(self, arms, arm, reward):
        pass

    def update(self, arms, arm, reward):
        self.x, self.y = np.vstack([self.x, arms[arm]]), np.append(self.y, reward)
        self.learn(arms, arm, reward)


def e_optimal(arms):
    """On arms along the axes, σ_min is largest when every axis has the same second moment."""
    return even(1 / (arms**2).sum(axis=1))


class ESTC(Plain):
    def policy(self, arms):
        if self.t < self.exploration_length:
            return e_optimal(arms) if self.problem.fixed_actions else even(np.ones(len(arms)))
        return best(arms @ self.theta)

    def learn(self, arms, arm, reward):
        if self.t == self.exploration_length:
            self.theta = lasso(self.x, self.y, self.penalty / 2)


class LinUCB(Plain):
    theory = False

    def policy(self, arms):
        v = self.ridge * np.eye(self.d) + self.x.T @ self.x
        width = self.width
        if self.theory:
            noise = self.sigma * sqrt(log(np.linalg.det(v) / self.ridge**self.d) + 2 * log(self.n))
            width *= noise + sqrt(self.ridge) * self.problem.l2_bound
        return best(arms @ self.theta + width * np.sqrt((arms @ np.linalg.inv(v) @ arms.T).diagonal()))

    def learn(self, arms, arm, reward):
        self.theta = np.linalg.solve(self.ridge * np.eye(self.d) + self.x.T @ self.x, self.x.T @ self.y)


class LinTS(LinUCB):
    def policy(self, arms):
        covariance = self.scale**2 * np.linalg.inv(self.ridge * np.eye(self.d) + self.x.T @ self.x)
        draws = self.rng.multivariate_normal(self.theta, covariance, 20_000)
        return shares((draws @ arms.T).argmax(axis=1), len(arms))


class PhasedElimination(Plain):
    """For arms along the axes, or 0, where the G-optimal design is even on those that are not 0."""

    def start(self):
        self.alive, self.phase, self.left = None, 0, np.zeros(1)

    def policy(self, arms):
        if self.alive is None:
            self.alive = np.ones(len(arms), dtype=bool)
        if not self.left.any():
            self.phase, self.began = self.phase + 1, self.t
            self.epsilon = self.gap_unit * 2.0**-self.phase
            # r·π(a) = 1 for each arm of the design.
            pulls = (
                2 * self.sigma**2 / self.epsilon**2 * log(len(arms) * self.phase * (self.phase + 1) * self.n)
            )
            self.left = ceil(self.confidence * pulls) * (self.alive & arms.any(axis=1))
        return even(self.left > 0)

    def learn(self, arms, arm, reward):
        self.left[arm] -= 1
        if not self.left.any():
            means = arms @ np.linalg.lstsq(self.x[self.began :], self.y[self.began :])[0]
            self.alive &= means[self.alive].max() - means <= 2 * self.epsilon


class RPE(ESTC):
    def policy(self, arms):
        return (
            super().policy(arms)
            if self.t < self.exploration_length
            else self.inner.policy(arms[:, self.support])
        )

    def learn(self, arms, arm, reward):
        if self.t > self.exploration_length:
            self.inner.update(arms[:, self.support], arm, reward)
        elif self.t == self.exploration_length:
            self.support = np.flatnonzero(lasso(self.x, self.y, self.penalty / 2))
            if self.problem.fixed_actions:
                self.inner = PhasedElimination(
                    self.problem, confidence=self.confidence, gap_unit=self.gap_unit
                )
            else:
                self.inner = LinUCB(self.problem, width=1.0, ridge=1.0, theory=True)
            self.inner.d, self.inner.theta = len(self.support), np.zeros(len(self.support))
            self.inner.x = np.zeros((0, len(self.support)))


class SALasso(Plain):
    def learn(self, arms, arm, reward):
        if self.t >= 6:
            self.theta = lasso(
                self.x, self.y, self.lambda0 * sqrt((4 * log(self.t) + 2 * log(self.d)) / self.t)
            )


class GLMUCB(Plain):
    def policy(self, arms):
        chances = special.expit(self.x @ self.theta)
        hessian = self.ridge * np.eye(self.d) + self.x.T @ np.diag(chances * (1 - chances)) @ self.x
        widths = np.sqrt(np.diag(arms @ np.linalg.solve(hessian, arms.T)))
        return best(arms @ self.theta + self.width * widths, tolerance=1e-5)

    def learn(self, arms, arm, reward):
        # A row of zeros of each class changes no fit, and scikit-learn wants both classes.
        rows, clicks = np.vstack([self.x, np.zeros((2, self.d))]), [*self.y, 0, 1]
        model = LogisticRegression(alpha=self.ridge, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
        self.theta = model.fit(rows, clicks).coef_[0]


class THLasso(Plain):
    def learn(self, arms, arm, reward):
        if self.t == 1:
            return
        penalty = self.lambda0 * sqrt(2 * log(self.t) * log(self.d) / self.t)
        b = lasso(self.x, self.y, penalty)
        first = [j for j in range(self.d) if abs(b[j]) > 4 * penalty]
        second = [j for j in first if abs(b[j]) > 4 * penalty * sqrt(len(first))]
        self.theta = np.zeros(self.d)
        self.theta[second] = np.linalg.lstsq(self.x[:, second], self.y)[0]


class DRLasso(Plain):
    def start(self):
        self.rows, self.targets = [], []

    def rate(self, t):
        return sqrt((log(t) + log(self.d)) / t)

    def policy(self, arms):
        explore = 1 if self.t + 1 < 10 else min(1, self.lambda1 * self.rate(self.t + 1))
        self.pi = explore / len(arms) + (1 - explore) * best(arms @ self.theta)
        return self.pi

    def learn(self, arms, arm, reward):
        self.rows.append(mean := arms.mean(axis=0))
        target = mean @ self.theta + (reward - arms[arm] @ self.theta) / (len(arms) * self.pi[arm])
        self.targets.append(np.clip(target, -self.clip, self.clip))
        if self.t >= 6:
            self.theta = lasso(self.rows, self.targets, self.lambda2 * self.rate(self.t))


class LassoBandit(Plain):
    centre = False

    def start(self):
        self.k = self.problem.n_arms
        self.width = self.problem.context_dim or self.k * self.d
        self.rough, self.fine = np.zeros((2, self.k, self.width))
        self.forced_rows, self.all_rows = ([([], []) for _ in range(self.k)] for _ in range(2))

    def context(self, arms):
        return arms[0, : self.width] if self.problem.context_dim else arms.reshape(-1)

    def forced_arm(self, t):
        for m, i in itertools.product(range(20), range(1, self.k + 1)):
            if self.q * (i - 1) < t - (2**m - 1) * self.k * self.q <= self.q * i:
                return i - 1
        return None

    def unforced(self, arms):
        rough, fine = self.rough @ self.context(arms), self.fine @ self.context(arms)
        return best(np.where(rough >= rough.max() - self.h / 2, fine, -np.inf))

    def policy(self, arms):
        forced = self.forced_arm(self.t + 1)
        return self.unforced(arms) if forced is None else np.eye(self.k)[forced]

    def refit(self, data, arms, reward, penalty):
        data[0].append(self.context(arms))
        data[1].append(reward)
        return self.fit(np.array(data[0]), np.array(data[1]), penalty)

    def fit(self, rows, targets, penalty):
        return lasso(rows, targets, penalty, self.centre)

    def learn(self, arms, arm, reward):
        if self.forced_arm(self.t) is not None:
            self.rough[arm] = self.refit(self.forced_rows[arm], arms, reward, self.lambda1)
        penalty = self.lambda2 * sqrt((log(self.t) + log(self.width)) / self.t)
        self.fine[arm] = self.refit(self.all_rows[arm], arms, reward, penalty)
        self.theta = self.fine.reshape(-1)


class MCPBandit(LassoBandit):
    """The coin that makes a round random cannot be seen in the arm played, so the test sets `random`."""

    def policy(self, arms):
        return even(np.ones(self.k)) if self.random else self.unforced(arms)

    def fit(self, rows, targets, penalty):
        weights = np.maximum(0, penalty - np.abs(lasso(rows, targets, penalty)) / self.a)
        free = weights == 0  # project these out, rescale the others, and fit them last
        residual = np.eye(len(rows)) - rows[:, free] @ np.linalg.pinv(rows[:, free])
        beta = np.zeros(self.width)
        if not free.all():
            scaled = residual @ rows[:, ~free] / weights[~free]
            beta[~free] = lasso(scaled, residual @ targets, 1.0) / weights[~free]
        beta[free] = np.linalg.lstsq(rows[:, free], targets - rows @ beta)[0]
        return beta

    def learn(self, arms, arm, reward):
        if self.random:
            penalty = self.lambda1 * sqrt(1 + log(self.width) / log(self.t + 1))
            self.rough[arm] = self.refit(self.forced_rows[arm], arms, reward, penalty)
        penalty = self.lambda2 * sqrt((log(self.t + 1) + log(self.width)) / (self.t + 1))
        self.fine[arm] = self.refit(self.all_rows[arm], arms, reward, penalty)
        self.theta = self.fine.reshape(-1)


class StructuredGreedy(Plain):
    def start(self):
        self.began, self.length = 0, self.first_episode

    def policy(self, arms):
        return best(arms @ self.theta, tolerance=1e-4)

    def learn(self, arms, arm, reward):
        if self.t < self.began + self.length:
            return
        z, y, d = self.x[self.began :], self.y[self.began :], self.d
        u, values, _ = np.linalg.svd(z / sqrt(len(z)), full_matrices=False)
        f = u @ np.diag(1 / values) @ u.T
        parts = optimize.minimize(  # θ's positive and negative parts
            lambda p: np.mean((f @ y - f @ z @ (p[:d] - p[d:])) ** 2),
            np.zeros(2 * d),
            method="SLSQP",
            bounds=[(0, None)] * 2 * d,
            constraints={
                "type": "ineq",
                "fun": lambda p: self.radius_scale * self.problem.l1_bound - p.sum(),
            },
            tol=1e-14,
        ).x
        self.theta, self.began, self.length = parts[:d] - parts[d:], self.t, 2 * self.length


class SETC(Plain):
    """On the hypercube's corners."""

    def start(self):
        self.signs = np.zeros(self.d)

    def policy(self, arms):
        return even((arms * self.signs >= 0).all(axis=1))

    def learn(self, arms, arm, reward):
        t, unit = self.t, sqrt((self.sigma**2 + self.problem.l1_bound**2) / 2)
        width = self.width_scale * unit * 2 * sqrt((1 / t + 1 / t**2) * log(self.n * sqrt(2 * t + 1)))
        for i in np.flatnonzero(self.signs == 0):
            self.theta[i] = np.mean(self.x[:, i] * self.y)
            if abs(self.theta[i]) > width:
                self.signs[i] = np.sign(self.theta[i])


class PopArt(Plain):
    """For arms along the axes, where its design is the E-optimal one."""

    warm = False

    def start(self):
        p, arms = self.problem, self.problem.fixed_actions.arms
        self.inverse = np.linalg.inv(arms.T @ np.diag(e_optimal(arms)) @ arms)
        self.iota, r = log(2 * self.d / 0.05), p.reward_bound
        v = (self.sigma**2 + (0 if self.warm else r**2)) * self.inverse.max()  # the largest entry is 1
        self.m = ceil(self.exploration_scale * (p.sparsity**2 * self.n**2 * v * self.iota / r**2) ** (1 / 3))

    def policy(self, arms):
        return e_optimal(arms) if self.t < self.m else best(arms @ self.theta)

    def popart(self, x, y, pilot, error):
        m, iota, theta = len(y), self.iota, np.zeros(self.d)
        samples = np.array([pilot + self.inverse @ a * (r - a @ pilot) for a, r in zip(x, y, strict=True)])
        for i in range(self.d):
            v = (error**2 + self.sigma**2) * (self.inverse[i, i] if self.warm else self.inverse.max())
            alpha = sqrt(2 * iota / (m * v * (1 + 2 * iota / (m - 2 * iota))))

            def psi_sum(u, z=samples[:, i], alpha=alpha):
                return sum(np.sign(w) * log(1 + abs(w) + w**2 / 2) for w in alpha * (z - u))

            u = optimize.brentq(psi_sum, -100, 100)
            theta[i] = u * (abs(u) > sqrt(4 * v * iota / m if self.warm else 2 * v * iota / (m - 2 * iota)))
        return theta

    def learn(self, arms, arm, reward):
        if self.t == self.m:
            half = self.m // 2 if self.warm else self.m
            self.theta = self.popart(self.x[:half], self.y[:half], self.theta, self.problem.reward_bound)
            if self.warm:
                self.theta = self.popart(self.x[half:], self.y[half:], self.theta, self.sigma)


class SeqSew:
    """At d = 2, with the integral taken over equal shares of the prior."""

    def __init__(self, d, horizon, eta, tau, clip, sweeps=None):
        levels = (np.arange(100) + 0.5) / 50 - 1
        axis = np.sign(levels) * tau * ((1 - np.abs(levels)) ** (-1 / 3) - 1)
        self.points = np.array(list(itertools.product(axis, axis)))
        self.eta, self.clip, self.losses = eta, clip, np.zeros(len(self.points))

    def predict(self, x, rng=None):
        return special.softmax(-self.eta * self.losses) @ (self.points @ x).clip(-self.clip, self.clip)

    def update(self, x, y):
        self.losses += (y - (self.points @ x).clip(-self.clip, self.clip)) ** 2


class OTCS(Plain):
    """On a few fixed arms."""

    def start(self):
        p, s = self.problem, self.problem.sparsity
        y = p.reward_bound + self.sigma * sqrt(2 * log(2 * self.n))
        root_phi = sqrt(self.n * (p.fixed_actions.arms**2).sum(axis=1).max())
        b = 32 * y**2 * s * log(1 + root_phi * p.l1_bound / (4 * y * s)) + 16 * y**2
        noise = 32 * self.sigma**2 * log((self.sigma * sqrt(8) + sqrt(1 + b)) * self.n)
        self.beta, self.predictions = p.l2_bound**2 + 1 + 2 * b + noise, np.zeros(0)
        self.regressor = SeqSew(self.d, self.n, self.eta_scale / (8 * y**2), 4 * y / root_phi, y)

    def policy(self, arms):
        v, b = np.eye(self.d) + self.x.T @ self.x, self.x.T @ self.predictions
        radius = sqrt(max(0, self.beta - self.predictions @ self.predictions + b @ self.theta))
        widths = np.sqrt((arms @ np.linalg.inv(v) @ arms.T).diagonal())
        return best(arms @ self.theta + self.radius_scale * radius * widths)

    def learn(self, arms, arm, reward):
        self.predictions = np.append(self.predictions, self.regressor.predict(arms[arm]))
        self.regressor.update(arms[arm], reward)
        self.theta = np.linalg.solve(np.eye(self.d) + self.x.T @ self.x, self.x.T @ self.predictions)


class VBTS(Plain):
    def policy(self, arms):
        if self.t < 5:
            return even(np.ones(len(arms)))
        gram, xty = self.x.T @ self.x / self.sigma**2, self.x.T @ self.y / self.sigma**2
        gamma, mu, s = np.zeros(self.d), np.zeros(self.d), np.ones(self.d)
        for j in list(range(self.d)) * 6:
            c = sum(gram[j, k] * gamma[k] * mu[k] for k in range(self.d) if k != j) - xty[j]

            def objective(point, c=c, j=j):
                m, sd = point[0], np.exp(point[1])
                size = sd * sqrt(2 / np.pi) * np.exp(-(m**2) / (2 * sd**2)) + m * special.erf(
                    m / (sd * sqrt(2))
                )
                return c * m + gram[j, j] * (m**2 + sd**2) / 2 - log(sd) + self.rate * size

            found = optimize.minimize(objective, [mu[j], log(s[j])])
            mu[j], s[j] = found.x[0], np.exp(found.x[1])
            gamma[j] = special.expit(
                log(self.odds / self.d) + 0.5 + log(self.rate * sqrt(np.pi / 2)) - found.fun
            )
        draws = (self.rng.random((20_000, self.d)) < gamma) * self.rng.normal(mu, s, (20_000, self.d))
        rewards = draws @ arms.T + 1e-12 * self.rng.random((len(draws), len(arms)))
        return shares(rewards.argmax(axis=1), len(arms))


class SparseIDS(Plain):
    """With the exact posterior, by enumeration of the supports, and a grid search over mixtures."""

    def draws(self, count):
        p, x = self.problem, self.x
        variance, share = p.l2_bound**2 / p.sparsity, p.sparsity / self.d
        supports = np.array(list(itertools.product([0, 1], repeat=self.d)))
        marginals = [variance * (x * on) @ x.T + self.sigma**2 * np.eye(self.t) for on in supports]
        weights = np.array([stats.multivariate_normal.pdf(self.y, cov=c) for c in marginals])
        weights *= (share / (1 - share)) ** supports.sum(axis=1)
        parts = []
        for on, marginal, many in zip(
            supports, marginals, self.rng.multinomial(count, even(weights)), strict=True
        ):
            gain = variance * np.linalg.solve(marginal, x * on).T
            covariance = variance * (np.diag(on) - gain @ (x * on))
            parts.append(self.rng.multivariate_normal(gain @ self.y, covariance, many) * on)
        return np.vstack(parts)

    def policy(self, arms):
        draws, policies = self.rng.permutation(self.draws(300 * self.samples)), []
        for batch in np.split(draws, 300):
            rewards = batch @ arms.T
            gaps = (rewards.max(axis=1, keepdims=True) - rewards).mean(axis=0)
            winners = (rewards + 1e-12 * self.rng.random(len(arms))).argmax(axis=1)
            v = sum(
                np.mean(winners == b) * (arms @ (batch[winners == b].mean(axis=0) - batch.mean(axis=0))) ** 2
                for b in set(winners)
            )
            weight, unit = np.linspace(0, 1, 101)[:, None, None, None], np.eye(len(arms))
            mixtures = (weight * unit[:, None] + (1 - weight) * unit).reshape(-1, len(arms))
            policies.append(mixtures[((mixtures @ gaps) ** 2 / (mixtures @ v + 1e-300)).argmin()])
        return np.mean(policies, axis=0)
