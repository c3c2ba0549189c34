"""SHAP values, and their wording as reasons."""
