"""The null tail of a statistic when the z-scores behind the p-values are correlated."""
