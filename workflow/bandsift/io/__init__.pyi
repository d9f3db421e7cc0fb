from .cube import open_cube as open_cube
from .labels import read_labels as read_labels
from .table import read_table as read_table
