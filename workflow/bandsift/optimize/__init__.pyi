from .loop import minimize as minimize
