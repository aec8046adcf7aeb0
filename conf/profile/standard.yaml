# @package _global_
# The published figures. The other groups hold its sizes.
profile: standard
