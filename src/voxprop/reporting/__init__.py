"""A result as text, JSON, CSV, HTML, figures and VTK. No figure touches global state."""
