"""Reference distributions. A new kind is one module, and one entry in `AnyNull`."""

from typing import Annotated

from pydantic import Field

from lineuplab.nulls.arima import Arima
from lineuplab.nulls.base import Null
from lineuplab.nulls.bootstrap import Bootstrap
from lineuplab.nulls.distribution import Distribution
from lineuplab.nulls.multivariate import Mixture, MultivariateNormal
from lineuplab.nulls.own import Function, Samples
from lineuplab.nulls.permute import Permute
from lineuplab.nulls.posterior import Posterior
from lineuplab.nulls.random_intercept import RandomIntercept
from lineuplab.nulls.replicates import Replicates
from lineuplab.nulls.rotate import Rotate

AnyNull = Annotated[
    Permute
    | Rotate
    | Bootstrap
    | Posterior
    | RandomIntercept
    | Arima
    | Distribution
    | MultivariateNormal
    | Mixture
    | Samples
    | Replicates,
    Field(discriminator="kind"),
]

__all__ = [
    "AnyNull",
    "Arima",
    "Bootstrap",
    "Distribution",
    "Function",
    "Mixture",
    "MultivariateNormal",
    "Null",
    "Permute",
    "Posterior",
    "RandomIntercept",
    "Replicates",
    "Rotate",
    "Samples",
]
