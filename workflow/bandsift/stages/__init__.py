"""One thin module a rule: read netCDF, call the library, write netCDF."""
