"""The LR and Bonferroni tests with known means, beside the cost of reading the data."""

import numpy as np

import fastclq


class Scores:
    """1-D views of 1e7 subjects."""

    params = ([2, 20], [0, 100_000])
    param_names = ("norm", "discordant")

    def setup(self, norm, discordant):
        self.x, self.y, _, _ = fastclq.simulate(10**7, norm, norm, discordant=discordant)

    def time_sums(self, norm, discordant):
        self.x.sum() + self.y.sum()

    def time_bonferroni_test(self, norm, discordant):
        fastclq.bonferroni_test(self.x, self.y, theta=norm, eta=norm)

    def time_lr_test(self, norm, discordant):
        fastclq.lr_test(self.x, self.y, theta=norm, eta=norm)


class Matrices:
    """Views of 1e6 subjects and 50 columns."""

    params = ("C", "F")
    param_names = ("order",)

    def setup(self, order):
        self.mean = np.full(50, 0.3)
        x, y, _, _ = fastclq.simulate(10**6, self.mean, self.mean, discordant=1000)
        self.x, self.y = np.asarray(x, order=order), np.asarray(y, order=order)

    def time_products(self, order):
        self.x @ self.mean, self.y @ self.mean

    def time_bonferroni_test(self, order):
        fastclq.bonferroni_test(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_lr_test(self, order):
        fastclq.lr_test(self.x, self.y, theta=self.mean, eta=self.mean)
