"""Spectrometers' own files, one by one or as a folder."""
