"""The kinds of colour model, behind one interface."""

from engine.skin.classifiers.base import Classifier
from engine.skin.classifiers.gaussians import Mixtures
from engine.skin.classifiers.histogram import Histograms
from engine.skin.classifiers.network import PixelNetwork
from engine.skin.classifiers.shapes import Box, Ellipse, Spheres

CLASSIFIERS: dict[str, type[Classifier]] = {
    "rule": Box,
    "samples": Spheres,
    "one-class": Ellipse,
    "ellipse": Ellipse,
    "gaussian": Mixtures,
    "mixture": Mixtures,
    "skin-histogram": Histograms,
    "histogram": Histograms,
    "network": PixelNetwork,
}
