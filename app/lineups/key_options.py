"""How each option enters `pool_key`. Stored keys rest on these tables, so add to them and change nothing."""

from typing import Any

# These are hashed whatever their value.
ALWAYS_SAID = {
    "scatter": ("x", "y", "colour", "trend", "log_x", "log_y", "jitter", "marks"),
    "residuals": ("against", "x", "colour", "trend", "standardised", "log_x", "marks"),
    "scale_location": ("colour", "trend", "log_x", "marks"),
    "leverage": ("colour", "trend", "contours", "log_x", "marks"),
    "qq": ("x", "detrended", "reference", "standardised", "log_y"),
    "histogram": ("x", "colour", "bins", "log_x"),
    "density": ("x", "colour", "smoothness", "log_x"),
    "box": ("x", "y", "log_y"),
    "violin": ("x", "y", "log_y", "smoothness"),
    "jitter": ("x", "y", "log_y", "colour", "centre", "marks"),
    "bars": ("x", "colour", "layout"),
    "mosaic": ("x", "y"),
    "series": ("x", "y", "subject", "colour", "trend", "log_y"),
    "autocorrelation": ("x", "y", "subject", "lags", "partial", "log_y"),
    "spatial": ("x", "y", "value", "log_value", "true_shape", "marks"),
    "pca": ("variables", "log", "marks", "colour", "standardised"),
    "lda": ("variables", "log", "marks", "group"),
    "forward_dmin": ("variables", "scaled", "envelope"),
    "forward_distances": ("variables", "scaled"),
}

# Any other is left out at this value: what its kind did before it had the option, or else its first default.
UNSAID: dict[str, dict[str, Any]] = {
    "permute": {"columns": [], "blocks": [], "within": [], "subject": None, "missing": "move"},
    "bootstrap": {"family": "normal", "link": None, "residuals": "deviance"},
    "posterior": {"family": "normal", "link": None, "residuals": "deviance"},
    "random_intercept": {"group": None},
    "arima": {
        "time": None,
        "p": 1,
        "d": 0,
        "q": 0,
        "period": None,
        "seasonal_p": 0,
        "seasonal_d": 0,
        "seasonal_q": 0,
        "drift": True,
        "log": False,
    },
    "distribution": {"family": "normal", "parameters": {}},
    "mixture": {"components": 2},
    "samples": {"sample": ".sample"},
    "replicates": {"prefix": "y_rep", "residuals": "response"},
    "binned_residuals": {"x": None, "bins": None, "log_x": False},
    "ecdf": {"x": None, "colour": None, "log_x": False},
    "rootogram": {"style": "hanging"},
}
