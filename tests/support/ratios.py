import numpy as np

from collector.stats.intervals import ClusterBootstrap, compute_percentile_interval, divide_or_nan


def estimate_cluster_ratio(numerators, denominators, clusters):
    """Estimate sum(`numerators`) / sum(`denominators`) with a bootstrap over `clusters`."""
    bootstrap = ClusterBootstrap(clusters, seed=0)
    rows = np.column_stack([np.asarray(numerators, float), np.asarray(denominators, float)])
    draws = divide_or_nan(*bootstrap.resample_sums(rows).T)
    return compute_percentile_interval(
        float(divide_or_nan(*rows.sum(axis=0))), draws, bootstrap.cluster_count
    )
