# An environment for bandsift, for those who prefer conda. In a checkout:
#   conda env create -f envs/environment.yaml
#   conda run -n bandsift pip install ".[slurm]"
# pip then adds only bandsift and what conda-forge does not carry, such as Snakemake.
name: bandsift
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.14
  - pip
  - h5py>=3.12
  - matplotlib-base>=3.10
  - netcdf4>=1.7
  - numba>=0.62
  - numpy>=2.2.2
  - pandas>=3.0
  - pyogrio>=0.12
  - pywavelets>=1.8
  - rasterio>=1.4
  - scikit-image>=0.26
  - scikit-learn>=1.8
  - scipy>=1.15
  - shapely>=2.1
  - xarray>=2026.4
