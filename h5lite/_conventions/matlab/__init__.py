"""MATLAB's v7.3 files."""
