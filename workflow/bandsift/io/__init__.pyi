from .captures import read_captures as read_captures
from .cube import open_cube as open_cube
from .labels import read_labels as read_labels
from .panel import read_panel as read_panel
from .samples import extract_samples as extract_samples
from .table import read_table as read_table
