"""The h5_* functions and the handles. They are thin, and hold the user documentation."""

from h5lite._conventions import LIBRARIES
from h5lite._values.recognition import use_libraries

use_libraries(LIBRARIES)
