"""Split criteria. `protocol` defines the interface, and `factory` chooses the implementation."""
