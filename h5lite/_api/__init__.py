"""The h5_* functions and the handles. They are thin, and hold the user documentation."""

from h5lite._conventions import CONVENTIONS
from h5lite._values.recognition import use_conventions

use_conventions(CONVENTIONS)
