from .detector import NoveltyDetector as NoveltyDetector
