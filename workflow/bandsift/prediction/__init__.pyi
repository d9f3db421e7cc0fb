from .apply import predict_file as predict_file
from .model import load_model as load_model
