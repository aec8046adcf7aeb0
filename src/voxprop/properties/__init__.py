"""One module for each measurement.

A property is a function under the decorator `measurement`, which returns a `Result`. The command
line, the table of several files, the HTML page and the pipeline's labeller are written against
these two, and know no particular property.
"""

from voxprop.properties.base import Property, measurement
from voxprop.properties.options import Option
from voxprop.properties.result import Result

__all__ = ["Option", "Property", "Result", "measurement"]
