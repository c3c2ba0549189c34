"""scikit-learn's protocol: parameters in, a model out."""
