"""What tests reach differently on each system."""

import ctypes
import sys

import h5py


def hdf5_library():
    """The one that h5py uses, for calls that it doesn't wrap. Outside Windows its extension modules lead there."""
    return ctypes.CDLL("hdf5.dll" if sys.platform == "win32" else h5py.h5p.__file__)
