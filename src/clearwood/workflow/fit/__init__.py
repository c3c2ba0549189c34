"""From a file or a folder to a fitted and scored model."""
