from .plsda import PLSDA as PLSDA
from .tuned_svc import TunedSVC as TunedSVC
