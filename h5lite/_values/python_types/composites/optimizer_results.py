"""What scipy's optimizers put into their results besides arrays."""

from __future__ import annotations

from h5lite._errors import UnsupportedError
from h5lite._values.python_types.composites.composite import Composite

try:
    from scipy.optimize import LbfgsInvHessProduct
except ImportError:
    raise UnsupportedError("this part of an optimizer's result needs scipy", "Install it: pip install scipy") from None

COMPOSITES = (
    Composite(
        "scipy.optimize.LbfgsInvHessProduct",
        LbfgsInvHessProduct,
        lambda hessian: (hessian.sk, hessian.yk),
        LbfgsInvHessProduct,
    ),
)
