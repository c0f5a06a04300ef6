"""Maximum-likelihood hyperparameters, with GPflow.

The paper's ten restarts run on a sparse model of a sample, compiled once for every property. Only the best
goes on to all the data, with as many inducing points as it takes to match the exact likelihood.
"""

import os
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from tieline.models.family import Array
from tieline.models.gcgp.posterior import Hyperparameters, choose_inducing

RESTARTS = 10
# The paper's limits.
BOUNDS = Hyperparameters((1e-5, 1e2), (1e-5, 1e2), (1e-5, 5e3), (1e-5, 1e2))  # type: ignore[arg-type]
_SAMPLE_ROWS = 600
_SEARCH_INDUCING = 40
_MOST_INDUCING = 600
_POLISH_ELEMENTS = 150_000
_NEUTRAL = Hyperparameters(1.0, 1.0, 1.0, 1.0)


@cache
def gpflow_module() -> Any:
    """GPflow, which takes seconds to import, with TensorFlow's start-up messages off."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    # Its C++ side logs before it reads those settings.
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            import gpflow
            import tensorflow

            # Matrices this small are quicker on the processor, and no GPU memory is taken from other work.
            tensorflow.config.set_visible_devices([], "GPU")
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
    return gpflow


def starting_points(seed: int, restarts: int = RESTARTS) -> list[Hyperparameters]:
    """As in the paper: all ones first, then random."""
    random = np.random.default_rng(seed)
    draws = [(random.lognormal(0, 1), *random.uniform(1e-5, 100, 2), 1.0) for _ in range(restarts - 1)]
    return [_NEUTRAL, *(Hyperparameters(*draw) for draw in draws)]


@cache
def _objective() -> Callable[[Array, Array, Array, Array], tuple[Any, Any]]:
    """Negative log likelihood and its gradient in the logarithms of the hyperparameters, for data of any size."""
    gpflow = gpflow_module()
    import tensorflow as tf
    from check_shapes import disable_check_shapes

    with disable_check_shapes():
        # FITC, since the variational bound of SGPR favours kernels that are too smooth.
        kernel, placeholder = gpflow.kernels.RationalQuadratic(), np.zeros((1, 2))
        model = gpflow.models.GPRFITC((placeholder, placeholder[:, :1]), kernel, placeholder)

    @tf.function(  # type: ignore[untyped-decorator]
        input_signature=[tf.TensorSpec(shape, tf.float64) for shape in ([4], [None, 2], [None], [None, 2])],
        autograph=False,
    )
    def loss(logarithms: Any, x: Any, y: Any, inducing: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape, disable_check_shapes():
            tape.watch(logarithms)
            kernel.variance, kernel.lengthscales, kernel.alpha, model.likelihood.variance = tf.unstack(
                tf.exp(logarithms)
            )
            model.data, model.inducing_variable.Z = (x, y[:, None]), inducing
            value = -model.fitc_log_marginal_likelihood()
        return value, tape.gradient(value, logarithms)

    return loss.get_concrete_function()


def _optimize(
    start: Hyperparameters, x: Array, y: Array, inducing: Array, tolerance: float
) -> tuple[float, Hyperparameters]:
    objective = _objective()
    import tensorflow as tf

    data = [tf.constant(array) for array in (x, y, inducing)]

    def per_row(logarithms: Array) -> tuple[float, Array]:
        try:
            value, gradient = objective(tf.constant(logarithms), *data)
        except tf.errors.InvalidArgumentError:  # The Cholesky factorization failed.
            return 1e10, np.zeros(4)
        return (float(value) / len(y), gradient.numpy() / len(y)) if np.isfinite(value) else (1e10, np.zeros(4))

    bounds = np.log(BOUNDS)
    first = np.clip(np.log(start), *bounds.T)
    result = minimize(per_row, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": tolerance})
    return float(result.fun), Hyperparameters(*map(float, np.exp(result.x)))


def search(x: Array, y: Array, seed: int) -> tuple[Hyperparameters, Array]:
    """The hyperparameters and inducing points for standardized inputs and residuals."""
    sample = np.random.default_rng(seed).permutation(len(x))[:_SAMPLE_ROWS]
    coarse = choose_inducing(x[sample], _NEUTRAL, _SEARCH_INDUCING, 0)
    _, best = min(_optimize(start, x[sample], y[sample], coarse, 1e-5) for start in starting_points(seed))
    # A small sample cannot show fine structure, and the likelihood is flat in a large alpha. So the last run starts
    # from a rough kernel, with inducing points to match.
    rough = best._replace(alpha=min(best.alpha, 0.1))
    _, best = _optimize(rough, x, y, choose_inducing(x, rough, _POLISH_ELEMENTS // len(x) + 100, 0.05), 1e-7)
    return best, choose_inducing(x, best, _MOST_INDUCING, 0.01)
