from .calibration import calibrate as calibrate
from .objects import find_objects as find_objects
